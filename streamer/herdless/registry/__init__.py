"""Avro and Protobuf in the framing of Confluent's Schema Registry. Their libraries are optional extras."""
