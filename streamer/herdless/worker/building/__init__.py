"""Running the agents on a generation that no worker uses yet, with nothing written to Kafka."""
