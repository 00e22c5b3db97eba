"""Building a new generation of tables beside the one in use, comparing the two, and switching."""
