"""A private Kafka and Redis on loopback."""
