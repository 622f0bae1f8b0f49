"""Calls that are over: finding, reading, exporting and deleting them."""
