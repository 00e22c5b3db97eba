"""The three steps that store an event: ingest, then its user's shard, then its item's."""
