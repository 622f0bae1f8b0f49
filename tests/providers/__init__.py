"""Local stand-ins for providers, written from their documentation."""
