"""The Python API: a data frame in, a data frame out."""
