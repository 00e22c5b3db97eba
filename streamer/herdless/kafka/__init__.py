"""Talking to Kafka: clients, topics, and producing and reading in batches."""
