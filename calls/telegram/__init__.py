"""A person's own Telegram bot: briefs go out, and words, answers and commands come in."""
