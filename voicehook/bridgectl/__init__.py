"""The program on an agent's machine. It imports no Django."""
