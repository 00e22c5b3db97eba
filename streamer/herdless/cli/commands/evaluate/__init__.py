"""Measure on your own data whether herdless helps."""
