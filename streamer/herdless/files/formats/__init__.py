"""Each format turns its bytes into a `Table`: batches of rows under our field names, with values as written."""
