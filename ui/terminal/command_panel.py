"""One command that changes or runs something, from its heading to its result."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

from rich.console import Console, RenderableType
from rich.text import Text

from core import events
from tools.base.text import counted, with_newlines
from ui.common import steps, words
from ui.common.safe_text import one_line, safe
from ui.terminal import diff
from ui.terminal.panels import FRAME_COLUMNS, Frame, Rows, lines

_OUTPUT_HEAD, _OUTPUT_TAIL, _DIFF_LINES, _LINE_CHARACTERS = 3, 8, 40, 400
_WORTH_FOLDING = 7  # lines; fewer are not worth a /show
_ROWS_AROUND_A_PAGE = 10  # for the question
_STATUSES = {"ok": "green", "failed": "red"}


class Folded(NamedTuple):
    """What /show shows."""

    title: str
    text: str
    is_diff: bool = False


class CommandPanel:
    def __init__(self, console: Console, started: events.CommandStarted, *, folds: bool) -> None:
        self.started = started
        self.frame = Frame(console, "cyan")
        self.folded: list[Folded] = []
        self.unshown: list[diff.Row] = []  # of the diff
        self._console = console
        self._folds = folds
        self._has_body = False
        self._held: Rows | None = None

    def open(self) -> None:
        with self._at_once():
            self._open()

    def close(self, event: events.CommandFinished) -> None:
        with self._at_once():
            self._close(event)

    def add(self, body: RenderableType) -> None:
        self._print(self.frame.inside(body))
        self._has_body = True

    def show_more(self, *, everything: bool) -> None:
        page = max(self._console.height - _ROWS_AROUND_A_PAGE, 5)
        self._show_rows(len(self.unshown) if everything else page)

    def end_diff(self) -> None:
        """Say what is left of the diff, before anything else is printed under it."""
        if self.unshown:
            self.add(_fold_mark(len(self.unshown)))
            self.unshown = []

    def _open(self) -> None:
        event = self.started
        title = Text(steps.heading(event), "bold")
        for label in event.labels:
            title.append(f" {one_line(label)}", "bold yellow")
        subject = one_line(steps.subject(event))
        fits = event.effect == "write" and len(title) + len(subject) <= self._console.width - 10
        self._print(self.frame.top(title + Text(f" {subject}", "not bold") if fits else title))
        if not fits:
            self.add(Text(safe(steps.subject(event)), "bold"))
        if event.diff:
            self.unshown = diff.parse(event.diff, names_files=event.diff.count("\n+++ ") > 1)
            self._show_first_page()

    def _close(self, event: events.CommandFinished) -> None:
        effect = self.started.effect
        self.end_diff()
        if self.started.diff:
            self.folded.append(Folded(words.title(event), self.started.diff, is_diff=True))
        output = steps.output_for_user(event, effect)
        if output or event.warning:
            self._divide()
        if output:
            self.add(self._fold_output(event, output))
        if event.status == "failed" and output != event.output.rstrip("\n"):
            self.folded.append(Folded(words.title(event), event.output))
        if event.warning:
            self.add(Text(safe(event.warning), "yellow"))
        if event.changed:
            self._show_changes(event)
        self._print(
            self.frame.bottom(Text(steps.ending(event, effect), _STATUSES.get(event.status, "yellow")))
        )

    def _show_changes(self, event: events.CommandFinished) -> None:
        self._divide()
        self.add(Text(safe(event.changed.removeprefix("[").removesuffix("]"))))
        if event.diff:
            self.unshown = diff.parse(event.diff)
            self._show_first_page()
            if self.unshown:
                self.folded.append(Folded(words.title(event), event.diff, is_diff=True))
            self.end_diff()

    def _divide(self) -> None:
        if self._has_body:
            self._print(self.frame.divider())

    def _show_first_page(self) -> None:
        count = len(self.unshown)
        if self._folds:
            if count > _DIFF_LINES + _WORTH_FOLDING:
                count = _DIFF_LINES
            while sum(len(row.text) for row in self.unshown[:count]) > _DIFF_LINES * _LINE_CHARACTERS:
                count -= 1
        self._show_rows(count)

    def _show_rows(self, count: int) -> None:
        rows, self.unshown = self.unshown[:count], self.unshown[count:]
        if rows:
            self.add(lines(diff.draw(rows, self._console, self._console.width - FRAME_COLUMNS)))

    def _fold_output(self, event: events.CommandFinished, output: str) -> Text:
        rows = safe(with_newlines(output)).split("\n")
        shown = _OUTPUT_HEAD + _OUTPUT_TAIL
        if not self._folds or (
            len(rows) <= shown + _WORTH_FOLDING and len(output) < shown * _LINE_CHARACTERS
        ):
            return Text("\n".join(rows))
        self.folded.append(Folded(words.title(event), output))
        head, tail = rows[:_OUTPUT_HEAD], rows[_OUTPUT_HEAD:][-_OUTPUT_TAIL:]
        mark = _fold_mark(len(rows) - len(head) - len(tail))
        return Text("\n").join([*map(_cut, head), mark, *map(_cut, tail)])

    @contextlib.contextmanager
    def _at_once(self) -> Iterator[None]:
        """Each print also redraws the live lines."""
        rows = self._held = []
        try:
            yield
        finally:
            self._held = None
        self._print(rows)

    def _print(self, rows: Rows) -> None:
        if self._held is None:
            self._console.print(lines(rows))
        else:
            self._held += rows


def _cut(line: str) -> Text:
    return Text(line[:_LINE_CHARACTERS] + "…" if len(line) > _LINE_CHARACTERS else line)


def _fold_mark(hidden: int) -> Text:
    return Text(f"… {counted(hidden, 'more line') if hidden else 'long lines cut'} (/show)", "dim italic")
