"""Who is rung, when, and by which route."""
