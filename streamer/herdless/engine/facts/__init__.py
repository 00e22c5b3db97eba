"""Which events stand, by user and by item. None of it depends on their order."""
