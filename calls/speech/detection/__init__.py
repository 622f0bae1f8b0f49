"""Whether a microphone holds a person's voice, and not noise or our own."""
