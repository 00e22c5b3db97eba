"""Opening what earlier releases stored. Nothing outside this package knows their formats."""
