"""Speech into a text box: its slot and its ticket. Its socket is among the transports."""
