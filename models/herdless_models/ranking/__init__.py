"""Ranking items for a user: where candidates come from, and the learned blend that orders them."""
