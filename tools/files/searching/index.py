"""What a search is pointed at: private git indexes of the text files, and UTF-8 copies of those that need one."""

import codecs
import contextlib
import io
import os
import re
import stat
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from pathlib import Path

from config import limits
from tools.base.errors import ToolError
from tools.base.text import decode
from tools.workspace.folders import make_private_folder, stamp_at, stamp_of
from tools.workspace.project_files import ProjectFiles

_EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"  # grep reads the working file, so any id serves
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_CONTROL_BYTES = bytes(set(range(32)).difference(b"\t\n\v\f\r\x1b"))
_HEAD_BYTES = 8000
_ANY_LETTER = re.compile(r"(?<!\\)\.|\[\^|\\[wWSDpPxX]")  # ASCII in a pattern that can match more than ASCII


class Kind(Enum):
    TEXT = auto()
    LEGACY = auto()  # text whose start is not UTF-8
    WIDE = auto()  # UTF-16 or UTF-32
    BINARY = auto()
    TOO_LARGE = auto()
    LINK = auto()
    UNREADABLE = auto()
    OTHER = auto()  # deleted, a submodule, a pipe: nothing to search


@dataclass(frozen=True)
class Tree:
    """A folder, seen through an index of some of its files."""

    folder: Path
    paths: list[str]
    index: Path
    prefix: str  # before each path, it makes the name that the model knows

    @property
    def env(self) -> dict[str, str]:
        return {"GIT_INDEX_FILE": str(self.index), "GIT_WORK_TREE": str(self.folder)}


@dataclass(frozen=True)
class Indexed:
    paths: Sequence[str]
    by_kind: dict[Kind, list[str]]
    text: Tree


class SearchIndex:
    def __init__(self, files: ProjectFiles) -> None:
        self._files = files
        self._root = files.workspace.root
        self._indexed: dict[str, Indexed] = {}
        self._trees: dict[str, Tree] = {}  # what each index file has in it
        self._kinds: dict[int, Kind] = {}  # by the file's stamp
        self._is_utf8: dict[int | None, bool] = {}  # likewise
        self._copied: dict[str, int | None] = {}  # the stamps of the originals

    def of(self, paths: Sequence[str]) -> Indexed:
        name = "whole" if paths is self._files.last else "part"
        known = self._indexed.get(name)
        if known is None or known.paths is not paths or self._is_outdated(known):
            by_kind = defaultdict(list)
            for path in paths:
                by_kind[self.kind_of(path)].append(path)
            text = self._originals(name, sorted(by_kind[Kind.TEXT] + by_kind[Kind.LEGACY]))
            known = self._indexed[name] = Indexed(paths, by_kind, text)
        return known

    def trees(self, indexed: Indexed, pattern: str) -> list[Tree]:
        """Between them they have each text file once."""
        text, legacy = indexed.by_kind[Kind.TEXT], []
        if not pattern.isascii():
            legacy = indexed.by_kind[Kind.LEGACY] + list(filter(self._is_legacy, text))
        elif _ANY_LETTER.search(pattern):
            legacy = indexed.by_kind[Kind.LEGACY]
        trees = [indexed.text]
        if legacy:
            trees = [self._originals("rest", sorted(set(text).difference(legacy)))]
        if to_decode := legacy + indexed.by_kind[Kind.WIDE]:
            trees.append(self._decoded(to_decode))
        return trees

    def kind_of(self, path: str) -> Kind:
        file = self._place(path)
        try:
            status = os.lstat(file)
            if stat.S_ISLNK(status.st_mode):
                return Kind.LINK
            if not stat.S_ISREG(status.st_mode):
                return Kind.OTHER
            if status.st_size > limits.TEXT_FILE_BYTES:
                return Kind.TOO_LARGE
            if "/.git/" in f"/{path}/":  # no index can name it
                return Kind.UNREADABLE
            stamp = stamp_of(status)
            if stamp not in self._kinds:
                self._kinds[stamp] = _kind_by_head(_read(file, _HEAD_BYTES))
            return self._kinds[stamp]
        except (FileNotFoundError, NotADirectoryError):
            return Kind.OTHER
        except OSError:
            return Kind.UNREADABLE

    @cached_property
    def scratch(self) -> "tempfile.TemporaryDirectory[str]":
        return tempfile.TemporaryDirectory(dir=make_private_folder(self._files.workspace.store / "tmp"))

    def close(self) -> None:
        if "scratch" in vars(self):
            self.scratch.cleanup()

    def _place(self, path: str) -> str:
        return path if path.startswith("/") else f"{self._root}/{path}"

    def _is_outdated(self, indexed: Indexed) -> bool:
        """Whether a file that was left out has become another kind. Text files are too many to look at."""
        for kind, paths in indexed.by_kind.items():
            if kind is not Kind.TEXT and any(self.kind_of(path) is not kind for path in paths):
                return True
        return False

    def _is_legacy(self, path: str) -> bool:
        stamp = stamp_at(self._place(path))
        if stamp not in self._is_utf8:
            self._is_utf8[stamp] = True
            try:
                _read(self._place(path), limits.TEXT_FILE_BYTES).decode()
            except UnicodeDecodeError:
                self._is_utf8[stamp] = False
            except OSError:
                pass
        return not self._is_utf8[stamp]

    def _common_folder(self, paths: list[str]) -> tuple[Path, list[str], str]:
        """A folder that has them all, their paths within it, and the prefix that makes those names again."""
        if not any(path.startswith("/") for path in paths):
            return self._root, paths, ""
        places = list(map(self._place, paths))
        prefix = os.path.join(os.path.commonpath(list(map(os.path.dirname, places))), "")
        return Path(prefix), [place.removeprefix(prefix) for place in places], prefix

    def _originals(self, name: str, paths: list[str]) -> Tree:
        return self._tree(name, *self._common_folder(paths))

    def _decoded(self, paths: list[str]) -> Tree:
        """Each copy lies at its original's absolute path within one folder, and is made again after a change."""
        copies = Path(self.scratch.name, "decoded")
        stamps = {place: stamp_at(place) for place in map(self._place, paths)}
        for place, stamp in stamps.items():
            if self._copied.get(place) != stamp:
                self._copy(place, Path(f"{copies}{place}"))
                self._copied[place] = stamp
        folder, names, prefix = self._common_folder(paths)
        return self._tree("copies", make_private_folder(Path(f"{copies}{folder}")), names, prefix)

    def _copy(self, place: str, copy: Path) -> None:
        with contextlib.suppress(ToolError, OSError):
            copy.unlink(missing_ok=True)
            if self._files.passes_gate(place):
                text = decode(_read(place, limits.TEXT_FILE_BYTES)).text
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(text.encode(errors="replace"))

    def _tree(self, name: str, folder: Path, paths: list[str], prefix: str) -> Tree:
        tree = Tree(folder, paths, Path(self.scratch.name, name), prefix)
        if self._trees.get(name) == tree:
            return tree
        self._trees.pop(name, None)
        tree.index.unlink(missing_ok=True)
        entries = io.BytesIO()
        entries.writelines(os.fsencode(f"100644 {_EMPTY_BLOB}\t{path}\0") for path in paths)
        # Names that Windows forbids, such as git~1, would otherwise be left out.
        options = ("-c", "core.protectNTFS=false")
        self._files.git.run(
            *options, "update-index", "-z", "--index-info", data=entries.getvalue(), env=tree.env
        )
        self._trees[name] = tree
        return tree


def _read(file: str, size: int) -> bytes:
    """Never waits, even if a pipe has just taken the file's place."""
    descriptor = os.open(file, os.O_RDONLY | os.O_NONBLOCK)
    try:
        return os.read(descriptor, min(size, os.fstat(descriptor).st_size))
    finally:
        os.close(descriptor)


def _kind_by_head(head: bytes) -> Kind:
    """A stray NUL leaves a file text. Even in compressed data, one byte in ten is a control character."""
    if head.startswith(_WIDE_MARKS):
        return Kind.WIDE
    is_utf8 = True
    try:
        codecs.getincrementaldecoder("utf-8")().decode(head)  # its last character may be cut
    except UnicodeDecodeError:
        is_utf8 = False
    if is_utf8 and b"\0" not in head:
        return Kind.TEXT
    if len(head) - len(head.translate(None, _CONTROL_BYTES)) > 2 + len(head) // 50:
        return Kind.BINARY
    return Kind.TEXT if is_utf8 else Kind.LEGACY
