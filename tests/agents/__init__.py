"""An agent's machine for tests: a throwaway home, and stand-ins for the agents that run in it."""
