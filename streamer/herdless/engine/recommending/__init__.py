"""From what users have rated and chosen to their statistics and their lists."""
