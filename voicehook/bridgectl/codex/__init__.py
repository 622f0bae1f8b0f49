"""Codex, seen through the app-server that its terminals share."""
