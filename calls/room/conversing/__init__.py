"""A call's dealings with the conversations of its owner, whose agents have not joined and need not."""
