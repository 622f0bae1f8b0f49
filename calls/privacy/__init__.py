"""What is kept about a person: for how long, and their right to take it along or to delete it."""
