"""Collections: inputs that are stored once, and searched exactly."""
