"""Providers as an admin sees them."""
