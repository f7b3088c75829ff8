"""SEARCH: the lines of the visible files that match a pattern."""

import itertools
import os
import threading
import time
from operator import attrgetter

from config import limits
from tools.base.errors import ToolError
from tools.base.text import counted
from tools.files.searching.grep import Grep, Match
from tools.files.searching.index import SearchIndex
from tools.files.searching.scope import IGNORED_NOTE, passed_over, select
from tools.workspace.project_files import ProjectFiles

MOST_CONTEXT = 20  # lines on each side of a match
_MOST_LINES = 300  # matches and their context together


class Search:
    def __init__(self, files: ProjectFiles) -> None:
        self._files = files
        self._lock = threading.Lock()
        self._index = SearchIndex(files)
        self._grep = Grep(files.git, self._index)

    def search(self, pattern: str, where: str, context: int = 0) -> tuple[str, str]:
        """The matching lines, each with `context` lines on either side, and their number in words."""
        if not pattern or "\n" in pattern or "\0" in pattern:
            raise ToolError("The pattern must be one line of text. It matches within a line.")
        if not 0 <= context <= MOST_CONTEXT:
            raise ToolError(f"context must be from 0 to {MOST_CONTEXT}. For more, read a range of lines.")
        paths = select(self._files, where)
        if not paths:
            raise ToolError(f"There is no file to search in {where!r}.\n{IGNORED_NOTE}")
        matches: list[Match] = []
        total = 0
        with self._lock:
            indexed = self._index.of(paths)
            trees = self._index.trees(indexed, pattern)
            deadline = time.monotonic() + limits.SEARCH_SECONDS
            for tree in trees:
                # One more than is shown, so that no match passes for context.
                found, count = self._grep.run(
                    pattern, tree, limits.SEARCH_MATCHES + 1 - len(matches), deadline
                )
                # A tracked folder may since have become a link that leads out.
                allowed = set(filter(self._files.passes_gate, {match.name for match in found}))
                refused = sum(match.name not in allowed for match in found)
                matches += [match for match in found if match.name in allowed]
                total += count - refused
            lines, shown = self._show(matches, context)
        if total > shown:
            lines.append(
                f"[{shown} of {total:,} matches shown. Narrow the pattern, or add a folder or glob.]"
            )
        elif not total:
            lines.append("No matches.")
            if paths is self._files.last or not os.path.exists(self._files.workspace.resolve(where)):
                lines.append(IGNORED_NOTE)
        lines += passed_over(self._files, indexed, has_matches=total > 0)
        return "\n".join(lines), counted(total, "match")

    def warm(self) -> None:
        """Build the index ahead of the first search."""
        with self._lock:
            self._index.of(self._files.all())

    def close(self) -> None:
        self._index.close()

    def _show(self, matches: list[Match], context: int) -> tuple[list[str], int]:
        """As ripgrep does: `1:` for a match, `2-` for context, `--` for a gap. Also how many matches fit.

        Every later request repeats the result, so a file with several lines is named once, above them.
        """
        lines: list[str] = []
        shown = 0
        for name, group in itertools.groupby(matches, attrgetter("name")):
            in_file = list(group)
            around = _lines_around(in_file, context)
            last = 0  # the last line of this file that is shown
            has_heading = bool(context) or len(in_file) > 1
            prefix = "" if has_heading else f"{name}:"
            for match, following in itertools.zip_longest(in_file, in_file[1:]):
                first = max(match.number - context, last + 1)
                end = match.number + context + 1
                if following:
                    end = min(end, following.number)
                if shown == limits.SEARCH_MATCHES or len(lines) + end - first > _MOST_LINES:
                    return lines, shown
                if has_heading and last == 0:
                    lines.append(name)
                elif context and first > last + 1:
                    lines.append("--")
                for number in range(first, end):
                    if number == match.number:
                        lines.append(f"{prefix}{number}: {self._excerpt(match.line, match.column)}")
                    elif number in around:
                        lines.append(f"{number}- {self._excerpt(around[number], 0)}")
                last = end - 1
                shown += 1
        return lines, shown

    def _excerpt(self, line: bytes, column: int) -> str:
        """The part of a line around a column. It is masked first, since a cut would split a secret."""
        width, mask = limits.SEARCH_LINE_CHARACTERS, self._files.workspace.masker.mask
        text = mask(line.decode(errors="replace")).rstrip("\r\n").removeprefix("\ufeff").replace("\0", "␀")
        if len(text) <= width:
            return text
        start = max(len(mask(line[:column].decode(errors="replace"))) - width // 4, 0)
        excerpt = text[start : start + width]
        if start > 0:
            excerpt = "…" + excerpt
        if start + width < len(text):
            excerpt += "…"
        return excerpt


def _lines_around(matches: list[Match], context: int) -> dict[int, bytes]:
    """The lines near the matches of one file, by number."""
    if not context:
        return {}
    wanted = {match.number + step for match in matches for step in range(-context, context + 1)}
    try:
        with open(os.open(matches[0].file, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW), "rb") as file:
            numbered = enumerate(itertools.islice(file, max(wanted)), 1)
            return {number: line for number, line in numbered if number in wanted}
    except OSError:  # removed since it was searched
        return {}
