"""From the tables to the output topics: scores, alerts and recommendations."""
