"""Voice notes: a recording into words, and a text into a recording."""
