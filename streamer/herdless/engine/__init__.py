"""The core behind agents and file commands alike. It knows neither Kafka nor Redis."""
