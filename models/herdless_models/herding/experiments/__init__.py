"""Measuring herding by experiment: ratings hidden at random, and the jumps in a rounded display."""
