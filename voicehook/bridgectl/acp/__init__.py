"""Any agent that speaks the Agent Client Protocol, started by the person with `bridgectl run`."""
