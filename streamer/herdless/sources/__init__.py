"""From the records of input topics to events: formats, envelopes and the order of the log."""
