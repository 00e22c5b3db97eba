"""What operators do to a running deployment: send, wait, pin, export and rebuild."""
