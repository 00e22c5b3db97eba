"""Input events: their schemas, limits and column form."""
