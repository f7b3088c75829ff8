"""One policy for shell commands, and the back ends that hold it. docs/sandbox.md describes both."""

from tools.sandbox.base import SandboxStatus
from tools.sandbox.choice import survey

__all__ = ["SandboxStatus", "survey"]
