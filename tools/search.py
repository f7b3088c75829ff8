"""SEARCH: git grep over a private index that holds just the visible files."""

import contextlib
import os
import tempfile
import threading
from typing import IO

from config import limits
from tools.errors import ToolError
from tools.folders import ignore_patterns, make_private_folder
from tools.project_files import ProjectFiles
from tools.text import counted

_EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"  # grep reads the working file, so any id serves


class Search:
    def __init__(self, files: ProjectFiles) -> None:
        self._files = files
        self._workspace = files.workspace
        self._lock = threading.Lock()
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        self._indexes: dict[bool, tuple[list[str], list[str]]] = {}  # whole project? -> paths, too large

    def search(self, pattern: str, where: str) -> tuple[str, str]:
        """The matching lines, and their number in words."""
        if not pattern or "\n" in pattern:
            raise ToolError("The pattern must be one line of text. It matches within a line.")
        paths = self._select(where)
        if not paths:
            raise ToolError(f"No file matches {where}.")
        with self._lock:
            index, too_large = self._index(paths)
            lines, total = self._grep(pattern, index)
        if total > len(lines):
            lines.append(
                f"[{len(lines)} of {total:,} matches shown. Narrow the pattern, or add a folder or glob.]"
            )
        elif not total:
            lines.append("No matches.")
        if too_large:
            lines.append(f"[Too large to search, so use grep in the shell: {', '.join(too_large[:5])}]")
        return "\n".join(lines), counted(total, "match")

    def warm(self) -> None:
        """Build the index ahead of the first search."""
        with self._lock:
            self._index(self._files.all())

    def close(self) -> None:
        if self._folder:
            self._folder.cleanup()

    def _select(self, where: str) -> list[str]:
        target = self._workspace.resolve(where)
        if target.exists():
            return self._files.under(target)
        if not set(where) & set("*?[{"):
            raise self._files.missing(where)
        head, _, rest = self._workspace.relative(target).partition("{")
        choices, _, tail = rest.partition("}")
        globs = ignore_patterns("\n".join(head + choice + tail for choice in choices.split(",")))
        return list(filter(globs.match_file, self._files.all()))

    def _index(self, paths: list[str]) -> tuple[str, list[str]]:
        if self._folder is None:
            self._folder = tempfile.TemporaryDirectory(dir=make_private_folder(self._workspace.store / "tmp"))
        is_whole = paths is self._files.last
        index = f"{self._folder.name}/{'whole' if is_whole else 'part'}"
        known = self._indexes.get(is_whole)
        if known is None or known[0] is not paths:
            root, sizes = self._workspace.root, {}
            for path in paths:
                with contextlib.suppress(OSError):
                    sizes[path] = os.lstat(f"{root}/{path}").st_size
            too_large = [path for path, size in sizes.items() if size > limits.TEXT_FILE_BYTES]
            entries = [
                f"100644 {_EMPTY_BLOB}\t{p}\0" for p, size in sizes.items() if size <= limits.TEXT_FILE_BYTES
            ]
            with contextlib.suppress(FileNotFoundError):
                os.unlink(index)
            data = os.fsencode("".join(entries))
            self._files.git.run("update-index", "-z", "--index-info", data=data, env=self._environment(index))
            known = self._indexes[is_whole] = paths, too_large
        return index, known[1]

    def _environment(self, index: str) -> dict[str, str]:
        return {"GIT_INDEX_FILE": index, "GIT_WORK_TREE": str(self._workspace.root)}

    def _grep(self, pattern: str, index: str) -> tuple[list[str], int]:
        arguments = ("grep", "-PIzn", "--column", "-e", pattern)
        with self._files.git.start(*arguments, cwd=self._workspace.root, env=self._environment(index)) as git:
            assert git.stdout and git.stderr
            timer = threading.Timer(limits.SEARCH_SECONDS, git.kill)
            timer.start()
            lines, total = self._collect(git.stdout)
            problem = git.stderr.read().decode(errors="replace").strip().removeprefix("fatal: ")
            timer.cancel()
        if git.returncode < 0:
            raise ToolError(f"The search was stopped after {limits.SEARCH_SECONDS} s. Simplify or narrow it.")
        if git.returncode > 1:
            raise ToolError(
                f"The search failed: {problem}\nPatterns are Perl-style: escape ( ) [ ] . * + ? |"
            )
        return lines, total

    def _collect(self, output: IO[bytes]) -> tuple[list[str], int]:
        lines: list[str] = []
        while len(lines) < limits.SEARCH_MATCHES and (record := output.readline()):
            while b"\0" not in record and (more := output.readline()):  # a newline in the file's name
                record += more
            name, number, column, line = record.split(b"\0", 3)
            with contextlib.suppress(
                ToolError
            ):  # a tracked folder may since have become a link that leads out
                self._workspace.resolve(f"./{os.fsdecode(name)}")
                lines.append(f"{os.fsdecode(name)}:{int(number)}: {self._excerpt(line, int(column))}")
        return lines, len(lines) + sum(
            chunk.count(b"\n") for chunk in iter(lambda: output.read(1 << 16), b"")
        )

    def _excerpt(self, line: bytes, column: int) -> str:
        width, mask = limits.SEARCH_LINE_CHARACTERS, self._workspace.masker.mask
        text = mask(line.decode(errors="replace")).rstrip("\r\n")
        if len(text) <= width:
            return text
        left = max(len(mask(line[:column].decode(errors="replace"))) - width // 4, 0)
        return f"{'…' * (left > 0)}{text[left : left + width]}{'…' * (left + width < len(text))}"
