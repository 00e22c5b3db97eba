"""What `herdless demo` sends, and what it prints."""
