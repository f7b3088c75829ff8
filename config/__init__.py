"""Settings, limits and the prompt."""

__version__ = "0.1.0"
