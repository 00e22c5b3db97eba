"""Scores, forecasts and bursts from items' rating histories."""
