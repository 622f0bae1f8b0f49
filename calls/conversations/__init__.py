"""What lasts between a person and an agent beyond one call."""
