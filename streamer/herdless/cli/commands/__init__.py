"""Scores with herding removed, and recommendations, from your site's ratings and choices."""
