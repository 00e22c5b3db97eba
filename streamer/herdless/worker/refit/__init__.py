"""Fitting the models again, in a process of its own."""
