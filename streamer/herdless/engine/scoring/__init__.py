"""From items' ratings to their scores, alerts and forecasts."""
