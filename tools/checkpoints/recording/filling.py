"""Folders of dependencies that a command has made, and fills without waiting for the recorder."""

import os
import time

from tools.base.recording import Additions
from tools.checkpoints.disposable import is_cache, is_dependency
from tools.checkpoints.recording import births
from tools.checkpoints.recording.touches import Touches
from tools.checkpoints.store import Store

_MOST_FOLDERS = 64  # at a time, since each call is compared with each


class Filling:
    def __init__(self, store: Store) -> None:
        self._top = os.path.join(store.root, "")
        self._additions: set[Additions] = set()  # one for each command or job
        self._is_filling = False
        self._ended_ns = 0

    @property
    def has_news(self) -> bool:
        return any(additions.paths for additions in list(self._additions))

    def consider(
        self, folder: str, additions: Additions, touches: Touches, born_ns: int | None = None
    ) -> None:
        """For a new folder: one that is about to be made, or one that was made at `born_ns`.

        It must be sure to hold nothing old. While a rename is under way, an old folder may yet take its name.
        """
        if not is_dependency(folder) or touches.renaming or (born_ns and born_ns <= self._ended_ns):
            return
        start = os.fsencode(f"{self._top}{folder}/")
        if not start.startswith(additions.folders):
            touches.journal.append(("filling", folder, born_ns or time.time_ns()))
            self._is_filling = True
            self._additions.add(additions)
            additions.folders = (start, *additions.folders[: _MOST_FOLDERS - 1])

    def collect(self, touches: Touches) -> None:
        """Before anything else is noted, so that the ledger keeps the order of the calls."""
        for additions in self._additions:
            if count := len(additions.paths):
                paths = (os.fsdecode(additions.paths.popleft())[len(self._top) :] for _ in range(count))
                new = [path for path in paths if not is_cache(path) and touches.ledger.add_new(path)]
                touches.journal.append(("new", *new))

    def end(self, touches: Touches) -> bool:
        """For a new journal, or a move or a link, after which a path in the folders may lead to an old file.

        Returns whether there were any.
        """
        was_filling, self._is_filling = self._is_filling, False
        self._ended_ns = births.now_ns()
        for additions in self._additions:
            additions.folders = ()
        self.collect(touches)
        if was_filling:
            touches.journal.append(("filled",))
        return was_filling
