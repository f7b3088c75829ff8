"""What a back end is given, and what it gives back."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from tools.base.recording import Overseer, Recorder

Sink = Callable[[bytes], None]

# Bash takes the command from its input, up to a NUL: arguments have a size limit and show in `ps`.
_BOOT = 'IFS= read -r -d "" BASH_EXECUTION_STRING || exit 125; exec {input}; eval -- "$BASH_EXECUTION_STRING"'
STOP_SECONDS = 0.25  # between SIGTERM, on which git and others remove their lock files, and SIGKILL
LACKS_LOOPBACK = "loopback needs network=true"


class Cause(str):
    """A note on something that the sandbox certainly refused, so that no further cause need be guessed."""


@dataclass(frozen=True)
class SandboxStatus:
    name: str  # bubblewrap, landlock, seatbelt, docker, off, or none when `auto` found nothing
    confined: bool
    read_only: bool  # proven able to keep the workspace read-only
    lacks: tuple[str, ...]  # lines of the policy that the probe did not prove
    problem: str = ""  # why it is unusable, and how to mend that
    records: bool = False  # proven able to tell a Recorder of each change that a command makes
    terminals: bool = True  # a job can have a terminal
    narrow_network: bool = True  # it can open one host or port; if not, only the whole network


@dataclass(frozen=True)
class Plan:
    """The policy as it applies to one command. Every path exists, and whatever is not named is denied."""

    root: Path
    environment: Mapping[str, str]
    network: bool = False
    linger: float = 0  # how long descendants may outlive the shell; for a job, for ever
    temp: Path | None = None  # stands in for /tmp
    readable: tuple[Path, ...] = ()
    writable: tuple[Path, ...] = ()
    protected: tuple[Path, ...] = ()  # read-only, within what is writable
    pinned: tuple[Path, ...] = ()  # writable folders that cannot be renamed, as that would move a protection
    hidden: tuple[Path, ...] = ()
    stand_ins: Mapping[Path, Path] = field(default_factory=dict)  # what to show in a path's place
    editable: frozenset[Path] = frozenset()  # those whose stand-in is a private copy, which it may write
    caches: Mapping[Path, Path] = field(default_factory=dict)  # a writable folder to mount in a path's place
    ports: tuple[int, ...] = ()  # TCP ports on the user's loopback that it may reach without `network`
    sockets: tuple[Path, ...] = ()  # unix sockets that it may reach, besides those in writable folders
    recorder: Recorder | None = field(default=None, compare=False)  # only where the status says `records`
    overseer: Overseer | None = field(default=None, compare=False)  # only with a recorder
    # Is told the process below which all of the command's processes lie, where they run on this machine.
    on_start: Callable[[int], None] = field(default=lambda pid: None, compare=False)
    # The slave end of a pseudo-terminal, which stays the caller's to close. Where the back end has `terminals`,
    # it is the command's input, output and controlling terminal, and the sink gets nothing.
    terminal: int | None = None

    @property
    def boot(self) -> str:
        """What bash is started with."""
        return _BOOT.format(input="</dev/null" if self.terminal is None else "<&1")

    @property
    def is_job(self) -> bool:
        return self.linger == math.inf

    @property
    def read_only(self) -> bool:
        return self.root not in self.writable


@dataclass(frozen=True)
class Outcome:
    status: int
    left_over: bool  # descendants outlived the shell and were ended


class Sandbox(Protocol):
    name: str
    mounts: bool  # it builds a file tree of its own, with a private /tmp
    shows_stand_ins: bool  # it honours `Plan.stand_ins`
    uses_host_programs: bool
    terminals: bool  # it honours `Plan.terminal`

    async def run(self, plan: Plan, script: bytes, sink: Sink) -> Outcome:
        """Run a bash script. Nothing of it is alive when this returns or is cancelled.

        Raises OSError if it cannot start.
        """

    async def close(self) -> None: ...
