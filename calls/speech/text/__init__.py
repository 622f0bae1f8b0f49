"""An agent's text, made fit for listening."""
