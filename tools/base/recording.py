"""The seam between the sandbox, which pauses a command at each change, and checkpoints, which keep the old file."""

from collections import deque
from dataclasses import dataclass, field
from typing import Literal, Protocol

# write: the contents may change in place, and the file may be new. create: a new folder, link or node.
# remove: the name goes. mode: the permissions change. move: `path` takes the name `target`, replacing what
# is there. swap: the two trade names. link: `target` becomes another name for `path`.
CallKind = Literal["write", "create", "remove", "mode", "move", "swap", "link"]


class Additions:
    """Lets a command fill a new folder without waiting for the recorder or the overseer. Paths are absolute.

    Where a call makes a path within one of `folders`, the sandbox only appends it to `paths`, which the recorder
    empties. The folders hold no link and nothing old.
    """

    def __init__(self) -> None:
        self.folders: tuple[bytes, ...] = ()  # each ends in a slash
        self.paths: deque[bytes] = deque()


@dataclass(slots=True)
class PathCall:
    """A system call that is about to change a path. It may yet fail.

    Paths are relative to the project's root, with links resolved as the call will resolve them. Of a move,
    a swap or a link, an end that lies outside the project, or has no name, is None. The root itself is ".".
    Only those in a git folder outside the project start with "..".
    """

    kind: CallKind
    path: str | None
    target: str | None = None
    is_mkdir: bool = field(default=False, compare=False)
    # The recorder may enter new folders in it.
    additions: Additions | None = field(default=None, compare=False)


class Recorder(Protocol):
    needs_mkdir: bool  # if not, the sandbox may let each mkdir through unseen

    def before(self, call: PathCall) -> bool:
        """Called outside the event loop, while the command waits. False makes the call fail with EACCES."""

    def outside(self, folder: str) -> None:
        """The command changes something in this folder outside the project, which undo does not cover."""


class Overseer(Protocol):
    def before(self, thread: int, kind: CallKind, path: bytes | None, target: bytes | None) -> bool:
        """Sees each change first, anywhere, by its absolute paths, and raises OSError to refuse it.

        True means that it has made the change itself: the call succeeds unmade, and no recorder is told.
        """
