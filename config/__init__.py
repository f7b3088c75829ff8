"""Settings, limits and the prompt."""

__version__ = "0.2.1"
