"""The whole database and its secret key as one file, and back. docs/reference/data.md describes the format."""
