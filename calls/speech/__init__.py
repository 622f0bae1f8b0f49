"""Sound to words and back. Knows nothing of Django or of rooms."""
