"""Where a person's phrases and turns end."""
