"""Record what the agent changes, and take it back."""
