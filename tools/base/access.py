"""What a command needs in order to run. The policy, checkpoints and the sandbox all act on this one value."""

import enum
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal

from tools.base.grants import Grant

# read: looks at the project or at the session's own state. write: changes the files that it names.
# shell: runs a shell line. input: types a line into a job. tool: calls an MCP tool.
# connection: reaches a host or a port, for FETCH or for a command that is already running.
Kind = Literal["read", "write", "shell", "input", "tool", "connection"]
# Who wrote the command. The user's `!` lines and their --check need no approval from them.
Author = Literal["model", "user", "settings"]


class Anywhere(enum.Enum):
    ANYWHERE = enum.auto()


ANYWHERE = Anywhere.ANYWHERE


@dataclass(frozen=True)
class Access:
    kind: Kind
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] | Anywhere = ()  # a shell line that may write nothing runs in a read-only sandbox
    shell: str = ""
    is_job: bool = False  # the shell line goes on running after its command has a result
    is_install: bool = False  # the shell line does nothing but install packages
    network: bool = False  # the whole network
    grants: tuple[Grant, ...] = ()  # those asked for; once allowed, the standing ones too
    job: int = 0
    tool: tuple[str, ...] = ()  # the MCP server and its tool
    names: tuple[str, ...] = ()  # words that may be paths which it changes, where changes must be guessed
    author: Author = "model"

    @property
    def is_read_only(self) -> bool:
        return not self.writes


# Asks the policy, and so perhaps the user, for a host or a port that a running command turns out to need.
# It returns all the grants that then apply, or raises ToolError with the reason for the model.
Connector = Callable[[Grant], Awaitable[tuple[Grant, ...]]]
