"""The rules of live mode, in which one model listens and speaks at the same time."""
