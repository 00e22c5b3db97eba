"""The Redis tables: their packed format and how they are committed and read."""
