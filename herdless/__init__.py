"""Debiased scores and crowd-learning recommendations."""
