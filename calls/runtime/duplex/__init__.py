"""Live mode's engine: one GPT-Live session takes the place of a room's recognition and synthesis."""
