"""Tests of the models on a site's own data."""
