"""The agent loop, the protocol and the model clients."""
