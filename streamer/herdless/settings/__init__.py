"""Typed settings, one group per file. They import nothing heavy, so that --help is instant."""
