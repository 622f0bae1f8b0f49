"""Claude Code, seen through its hooks and its transcripts."""
