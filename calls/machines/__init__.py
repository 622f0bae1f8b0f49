"""Pairing an agent's machine with an account."""
