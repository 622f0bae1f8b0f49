"""What an operator sees: events in the log, and metrics for Prometheus."""
