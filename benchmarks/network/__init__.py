"""Real runs over slow, distant and broken networks."""
