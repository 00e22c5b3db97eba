"""The HTTP API, health routes, metrics and dashboard."""
