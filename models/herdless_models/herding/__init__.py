"""Scores, forecasts and campaigns from items' rating histories."""
