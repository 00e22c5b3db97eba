"""What a moderator does: goes through the queue of alerts, looks at a campaign's raters, and gives a verdict."""
