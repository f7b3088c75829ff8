"""Put a checkpoint around each command, and record what it changed and who may have changed it."""

import asyncio
import contextlib
import itertools
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator, Sequence

from core import events
from core.session.catalog import log_files
from core.session.checkpoints.comparing import Comparing
from core.session.checkpoints.consent import NEEDS_CONSENT, Consent
from core.session.log import read_log
from tools.base.access import ANYWHERE, Access
from tools.base.changes import Change
from tools.base.errors import ToolError
from tools.base.grants import OUTSIDE
from tools.base.recording import Recorder
from tools.base.waiting import finish, in_thread
from tools.checkpoints import room
from tools.checkpoints.bundles import bundle
from tools.checkpoints.found import Found
from tools.checkpoints.journal import HEARTBEAT_SECONDS
from tools.checkpoints.pruning import prune
from tools.checkpoints.recording import recovery
from tools.checkpoints.recording.keeper import Ask, Keeper
from tools.checkpoints.recording.recorder import ChangeRecorder
from tools.checkpoints.store import Store
from tools.project import Project
from tools.shell.jobs import Jobs

_NAMED = 5
_BEATS_BETWEEN_LOOKS = 3
_JOB_SECONDS = 1  # for which jobs are followed after the last has ended


class Checkpoints:
    def __init__(
        self,
        project: Project,
        session_id: str,
        jobs: Jobs,
        emit: Callable[[events.Event], object],
        ask: Callable[[events.Question], Awaitable[events.Decision | None]],
    ) -> None:
        self.store = Store(project.workspace)
        self._project = project
        self._session_id = session_id
        self._jobs = jobs
        self._emit = emit
        self._consent = Consent(ask)
        self._comparing = Comparing(
            project.workspace, self.store, session_id, jobs, self._consent, self._record
        )
        self._job_recorder: ChangeRecorder | None = None
        self._refusals: list[str] = []
        self._changed: list[str] | None = []
        self._tasks: dict[str, asyncio.Task[None]] = {}

    def warm(self) -> None:
        """Where commands are compared, start on the first snapshot ahead of them."""
        self._start("warming", self._warm())

    @contextlib.asynccontextmanager
    async def around(self, access: Access, call: int | None) -> AsyncIterator[Recorder | None]:
        """Records what is changed within it. What the user runs themselves is theirs, and undo leaves it."""
        if access.is_read_only or access.author == "user":
            if not access.is_read_only:
                self._changed = None
            yield None
            return
        await self.record_job_changes()
        room.set_aside(self.store.folder)
        if access.writes is not ANYWHERE:
            async with self._project.write_lock(), self._recording(call, access.writes):
                yield None
            await self._comparing.after_jobs(discard=True)
        elif not await self._can_record(access):
            async with self._comparing.around(access, call):
                yield None
        elif access.is_job:
            self._job_recorder = self._job_recorder or self._recorder(ask=None)
            yield self._job_recorder
            self._start("following jobs", self._follow_jobs(self._job_recorder))
            await self.record_job_changes()
        else:
            async with self._recording(call, is_install=access.is_install) as recorder:
                yield recorder

    def take_refusals(self) -> list[str]:
        """Why changes were stopped since the last call, for the command's result."""
        refusals, self._refusals = self._refusals, []
        return refusals

    def take_changed(self) -> list[str] | None:
        """The paths that have changed since the last call. None if they are not all known."""
        changed, self._changed = self._changed, []
        return changed

    async def record_job_changes(self, *, discard: bool = False) -> None:
        """Record what background jobs have changed. `discard` is for after an undo, whose changes are on record."""
        if self._job_recorder and self._job_recorder.has_news:
            await finish(self._take_from_jobs(self._job_recorder))
        await self._comparing.after_jobs(discard=discard)
        if discard:
            self._changed = None

    async def recover(self) -> None:
        """Record what the commands that a crash cut short had done."""
        for journal in recovery.journals_of(self.store, self._session_id):
            await self._record(
                await asyncio.to_thread(recovery.recover, self.store, journal), is_recovered=True
            )
            journal.remove()
        await self._record(await in_thread(self._comparing.comparer.recover), is_recovered=True)
        self._comparing.comparer.journal.remove()

    async def prune(self) -> None:
        if self.store.added_bytes:
            with contextlib.suppress(ToolError, OSError):  # tried again after the next change
                await in_thread(lambda: prune(self.store, self._changes_by_turn()))

    async def close(self) -> None:
        for task in self._tasks.values():
            task.cancel()
        if self._job_recorder:
            await in_thread(self._job_recorder.stop)
        await self.record_job_changes()
        self._comparing.comparer.close()
        self.store.close()

    def _start(self, name: str, work: Coroutine[None, None, None]) -> None:
        if earlier := self._tasks.get(name):
            earlier.cancel()
        self._tasks[name] = asyncio.create_task(work)

    async def _can_record(self, access: Access) -> bool:
        if access.kind == "tool" or OUTSIDE in access.grants:
            return False
        return (await self._project.terminal.status()).records

    async def _warm(self) -> None:
        with contextlib.suppress(ToolError, OSError):  # the command that needs it will report the cause
            if not (await self._project.terminal.status()).records:
                self._comparing.warm()

    def _recorder(self, ask: Ask | None, *, is_install: bool = False) -> ChangeRecorder:
        return ChangeRecorder(self.store, self._session_id, Keeper(self.store, ask), is_install=is_install)

    @contextlib.asynccontextmanager
    async def _recording(
        self, call: int | None, paths: Sequence[str] = (), *, is_install: bool = False
    ) -> AsyncIterator[ChangeRecorder]:
        """`paths` are those of a file command."""
        ended = threading.Event()
        recorder = self._recorder(self._consent.from_thread(ended), is_install=is_install)

        async def end() -> None:
            found = await asyncio.to_thread(recorder.finish, stores_all=bool(paths))
            await self._record(found, call)
            recorder.journal.remove()

        following = asyncio.create_task(_follow(recorder))
        try:
            if not paths or await asyncio.to_thread(recorder.before_file_command, paths):
                yield recorder
                return
        finally:
            following.cancel()
            ended.set()
            await finish(end())
        raise ToolError(" ".join(self.take_refusals()))

    async def _take_from_jobs(self, recorder: ChangeRecorder) -> None:
        found, journal = await asyncio.to_thread(recorder.take)
        await self._record(found)
        journal.remove()

    async def _follow_jobs(self, recorder: ChangeRecorder) -> None:
        await _follow(recorder, lambda: self._jobs.ran_since(time.monotonic() - _JOB_SECONDS))

    async def _record(self, found: Found, call: int | None = None, *, is_recovered: bool = False) -> None:
        self._note_changed(found)
        if found.refusals:
            self._refusals.append(
                f"{' '.join(found.refusals[:_NAMED])} So it was not changed. {NEEDS_CONSENT}"
            )
        for event in await asyncio.to_thread(self._events_of, found, call):
            if not (is_recovered and self._is_logged(event)):
                self._emit(event)

    def _events_of(self, found: Found, call: int | None) -> list[events.FilesChanged]:
        ours, unknown = (
            tuple(bundle(self.store, found.changes)),
            tuple(bundle(self.store, found.unattributed)),
        )
        room.release_if_full(self.store.folder)
        both = (
            events.FilesChanged(ours, tuple(found.uncovered), call=call),
            events.FilesChanged(unknown, by_agent=False, call=call),
        )
        return [event for event in both if event.changes or event.uncovered]

    def _note_changed(self, found: Found) -> None:
        changes = [*found.changes, *found.unattributed]
        if self._changed is None or found.uncovered or any(change.moved_from for change in changes):
            self._changed = None
        else:
            self._changed += [change.path for change in changes]

    def _is_logged(self, event: events.FilesChanged) -> bool:
        """A crash can come between writing the log and removing the journal."""
        log = self.store.folder / "sessions" / f"{self._session_id}.jsonl"
        since_last_command: list[tuple[Change, ...]] = []
        for logged in read_log(log, events.FilesChanged, events.CommandStarted):
            if isinstance(logged, events.FilesChanged):
                since_last_command.append(logged.changes)
            else:
                since_last_command.clear()
        return event.changes in since_last_command

    def _changes_by_turn(self) -> Iterator[list[Change]]:
        for path in log_files(self.store.folder):
            turns: list[list[Change]] = [[]]
            for event in read_log(path, events.TurnStarted, events.FilesChanged, events.TurnReversed):
                if not isinstance(event, events.FilesChanged):
                    turns.append([])
                turns[-1] += getattr(event, "changes", ())
                for left in getattr(event, "left", ()):
                    turns[-1] += left.changes
            yield from filter(None, reversed(turns))


async def _follow(recorder: ChangeRecorder, is_running: Callable[[], bool] = lambda: True) -> None:
    """Keep the journal's time fresh, and have the recorder note the files that are finished."""
    for beat in itertools.count(1):
        await asyncio.sleep(HEARTBEAT_SECONDS)
        if not is_running():
            return
        recorder.journal.beat()
        if beat % _BEATS_BETWEEN_LOOKS == 0 and recorder.has_unfinished_files:
            await asyncio.to_thread(recorder.note_finished_files)
