"""Bandit policies that learn from the crowd, and item recommendations."""
