"""What every walk over a project needs to know."""

import contextlib
import os
import time
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

CACHE_FOLDERS = frozenset(
    {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".import_linter_cache", ".hypothesis"}
)
DEPENDENCY_FOLDERS = CACHE_FOLDERS | {"node_modules", ".tox", ".nox"}


def is_dependency_folder(path: str) -> bool:
    """Installed packages and caches: large, and made again by a command."""
    return path.rpartition("/")[2] in DEPENDENCY_FOLDERS or os.access(path + "/pyvenv.cfg", os.F_OK)


def is_settled(ctime_ns: int) -> bool:
    """Whether a further change is sure to get a later time stamp, so that this one may be cached.

    File systems stamp from a coarse clock: a few milliseconds, or up to two seconds where stamps are whole.
    """
    tick = 20_000_000 if ctime_ns % 1_000_000_000 else 2_000_000_000
    return time.time_ns() - ctime_ns > tick


def ignore_patterns(text: str) -> "GitIgnoreSpec":
    """Patterns in .gitignore form. As in git, a malformed line matches nothing."""
    from pathspec import GitIgnoreSpec

    found: list[Any] = []
    for line in text.splitlines():
        with contextlib.suppress(ValueError):
            found += GitIgnoreSpec.from_lines([line]).patterns
    return GitIgnoreSpec(found)
