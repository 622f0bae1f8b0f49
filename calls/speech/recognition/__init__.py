"""Speech to words, steered by a call's terms."""
