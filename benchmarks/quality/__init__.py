"""The tables of docs/scores.md and docs/forecasts.md."""
