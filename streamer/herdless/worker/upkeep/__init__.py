"""Chores that one worker at a time does for the whole deployment, in a thread of its refit process."""
