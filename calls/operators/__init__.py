"""The faces that agents use, over one set of operations."""
