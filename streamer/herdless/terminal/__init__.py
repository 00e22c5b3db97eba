"""Tables and progress bars. They know nothing of herdless, so any layer may use them."""
