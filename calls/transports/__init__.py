"""Each module turns one kind of wire into sound and events on a line."""
