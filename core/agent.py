"""AgentCode: one conversation about one project. Front ends call its methods and draw its events."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from config import limits, meta_prompt
from config.errors import ConfigError
from config.settings import Settings
from core import events
from core.events import MessageAdded, TurnFinished
from core.loop.briefing.markdown_files import custom_commands
from core.loop.compaction import Compactor
from core.loop.requester import Requester
from core.loop.worker import Opening, Worker
from core.policy.approvals import Approvals
from core.protocol.signatures import Command, Value
from core.reports import ContextUse, CustomCommand, SessionSummary, Status, TurnSummary
from core.runtime import Runtime
from core.session import catalog
from core.session.changes import latest
from core.session.changes.diff import diff
from core.session.changes.rewind import rewind
from core.session.changes.undo import How, redo, undo
from core.session.context_use import context_use
from core.session.dialogue import Dialogue
from core.session.history import without_rewound
from core.session.log import read_log
from core.session.session import Session
from core.session.turns import Turn
from tools.sandbox.base import SandboxStatus


class AgentCode:
    def __init__(self, runtime: Runtime, session: Session, settings: Settings) -> None:
        self._runtime = runtime
        self._project = session.project
        self._settings = settings
        self._client = runtime.client(settings)
        self._approvals = Approvals(settings, session.project)
        self._queued: list[str] = []
        self._enter(session)

    @classmethod
    def in_project(
        cls,
        runtime: Runtime,
        root: Path,
        listener: events.Listener,
        approver: events.Approver,
        settings: Settings | None = None,
    ) -> "AgentCode":
        """An agent in a new session. Nothing is started or stored until it is given work."""
        settings = settings or runtime.settings
        return cls(runtime, Session(runtime.project(root), settings, listener, approver), settings)

    # Work

    def load(self, *, warm: bool = False) -> None:
        """Start loading the model's SDK in the background, and with `warm` what the first commands need."""
        loading = self._client.start()
        if warm:
            loop = asyncio.get_running_loop()
            loading.add_done_callback(lambda _: loop.call_soon_threadsafe(self._worker().warm))

    async def run_turn(
        self, text: str, *, typed: str | None = None, attached: Sequence[MessageAdded] = ()
    ) -> TurnFinished:
        """One task, to its end. If it is cancelled, the turn is first ended as interrupted.

        Files are attached from `typed`, the user's own words, where `text` comes from elsewhere.
        """
        if len(text) + sum(len(message.text) for message in attached) > limits.MESSAGE_CHARACTERS:
            raise ConfigError(
                f"A message may hold {limits.MESSAGE_CHARACTERS:,} characters. Name a file instead."
            )
        self._means_whole_project = False
        return await self._worker().run_turn(Opening(text, text if typed is None else typed, attached))

    async def try_again(self) -> TurnFinished:
        """Go on with the last turn's task, which failed for a cause that has been mended, such as a refused key."""
        task = self._session.turns.all[-1].task
        return await self._worker().run_turn(Opening(task, task, is_repeated=True))

    async def run_shell(self, line: str, *, network: bool = False, unconfined: bool = False) -> None:
        """The user's own command. The model sees its result, and undo leaves its changes."""
        await self._project.learn_secrets()
        self._dialogue.tell_model(meta_prompt.USER_RAN)
        arguments: dict[str, Value] = {
            "command": line,
            "timeout": limits.LONGEST_SHELL_SECONDS,
            "network": network,
        }
        if unconfined:
            arguments["allow"] = "outside"
        executor = self._worker().executor()
        try:
            await executor.run(Command("TERMINAL_COMMAND", arguments), author="user")
        finally:
            executor.settle()

    def queue(self, text: str) -> None:
        """Words from the user during a turn. They go with its next step."""
        self._queued.append(text)

    def queued(self) -> tuple[str, ...]:
        return tuple(self._queued)

    def take_queued(self) -> str:
        """What came too late for its turn."""
        text = "\n".join(self._queued)
        self._queued.clear()
        return text

    async def compact(self) -> bool:
        """False if there is nothing to summarise."""
        if len(self._dialogue.history.messages) < 2:
            return False
        await Compactor(Requester(self._settings, self._client, self._dialogue)).compact(summarise=True)
        return True

    def notify(self, text: str, level: events.Level = "info") -> None:
        self._dialogue.notify(text, level)

    async def aclose(self) -> None:
        await self._close_session()

    # Taking back

    async def undo(self, how: How = "") -> bool:
        """Whether the whole turn was taken back."""
        await self._reopen_latest(is_redo=False)
        return await undo(self._session, how)

    async def redo(self, how: How = "") -> bool:
        await self._reopen_latest(is_redo=True)
        return await redo(self._session, how)

    async def diff(self) -> str:
        """The changes that `undo` would take back."""
        return await diff(self._session, whole_project=self._means_whole_project)

    async def rewind(self, number: int, *, conversation: bool = True, files: bool = True) -> bool:
        """Back to just before the turn with this place, from 1, in `turns`. Whether it was whole."""
        return await rewind(self._session, number, conversation=conversation, files=files)

    # Sessions

    async def open_session(self, wanted: str) -> None:
        """Go on in a stored session, with its model. The start or the end of its id is enough."""
        log = catalog.find_session([self._project.workspace.store], wanted)
        if log.stem == self._session.id:
            return
        await self._switch_to(log.stem)
        self._use(catalog.with_model_of(log, self._settings))

    async def new_session(self) -> None:
        await self._switch_to(None)

    async def fork(self) -> None:
        """Go on in a copy of the session."""
        if not self._session.turns.all:
            raise ConfigError("There is nothing to fork yet.")
        await self._session.checkpoints.record_job_changes()
        await self._switch_to(await asyncio.to_thread(self._session.fork))

    def sessions(self) -> Iterator[SessionSummary]:
        """The project's other sessions, the latest first."""
        stored = catalog.list_sessions(self._project.workspace.store)
        return (summary for summary in stored if summary.id != self._session.id)

    def turns(self) -> list[TurnSummary]:
        return [_summary_of(turn) for turn in self._session.turns.standing]

    def past_events(self) -> list[events.Recorded]:
        """The conversation so far, for a front end that shows it again."""
        return without_rewound(read_log(self._session.log.path, events.Recorded))

    # State and settings

    def status(self) -> Status:
        session = self._session
        return Status(
            session=session.id,
            is_stored=session.log.is_open,
            root=self._project.root,
            model=self._settings.model,
            mode=self._approvals.mode,
            tokens=self._dialogue.history.tokens,
            usage=session.turns.usage,
        )

    def system_prompt(self) -> str:
        return self._worker().system_prompt()

    def context(self) -> ContextUse:
        return context_use(
            self._dialogue.history, self._worker().system_prompt(), self._settings.context_budget
        )

    async def sandbox(self) -> SandboxStatus:
        return await self._project.terminal.status()

    def set_mode(self, mode: str) -> None:
        self._approvals.mode = mode

    def set_model(self, model: str) -> None:
        settings = replace(self._settings, model=model)
        settings.require_key()
        self._use(settings)

    async def check_key(self, key: str) -> None:
        """Raises ModelError unless the service takes it. No tokens are spent."""
        client = await self._runtime.client(replace(self._settings, api_key=key)).ready()
        await client.check()

    def set_key(self, key: str) -> None:
        self._project.masker.learn({"GEMINI_API_KEY": key})
        self._use(replace(self._settings, api_key=key))

    def permissions(self) -> list[str]:
        """What is always allowed in this project."""
        return self._approvals.remembered()

    def remove_permission(self, index: int) -> None:
        self._approvals.forget(index)

    def jobs(self) -> list[str]:
        return self._session.jobs.describe()

    async def stop_job(self, number: int) -> str:
        return await self._session.jobs.stop(number)

    def mcp_servers(self) -> list[str]:
        """A line for each, with its state."""
        return self._session.mcp.describe()

    def store_session(self) -> None:
        """Give the session its log before any work, for a front end that hands out its id."""
        self._session.start_log()

    def project_files(self) -> Sequence[str]:
        """Slow in a large project, so call it in a thread."""
        return self._project.files.all()

    def custom_commands(self) -> dict[str, CustomCommand]:
        files = custom_commands(self._project, self._settings.config_dir)
        return {
            name: CustomCommand(file.fields.get("description", ""), file.body) for name, file in files.items()
        }

    async def without_secrets(self, text: str) -> str:
        """For text that a front end stores itself."""
        await self._project.learn_secrets()
        return self._session.masked(text)

    # Parts

    def _worker(self) -> Worker:
        return Worker(self._dialogue, self._settings, self._client, self._approvals, self.take_queued)

    async def _reopen_latest(self, *, is_redo: bool) -> None:
        """Until the user gives a task, undo and redo mean the project's latest change, in whichever session."""
        if not self._means_whole_project:
            return
        first, tried = self._session.id, set()
        # Opening a session that crashed recovers its last changes, which can change the answer.
        while found := await asyncio.to_thread(latest.in_project, self._session.checkpoints.store, is_redo):
            if found.session in tried:
                break
            tried.add(found.session)
            if found.session != self._session.id:
                await self._switch_to(found.session)
                self._means_whole_project = True
        if self._session.id != first:
            self.notify(f"Reopened session {self._session.id}.")

    async def _switch_to(self, stored_id: str | None) -> None:
        session = self._session.another(stored_id)
        await self._close_session()
        self._enter(session)
        await session.checkpoints.recover()
        if session.turns.is_unfinished:
            self._worker().close_turn(
                TurnFinished("interrupted", reason="The program ended during the last task.")
            )

    async def _close_session(self) -> None:
        if self._runtime.keeps_jobs:
            self._runtime.kept_jobs.append(self._session.jobs)
        await self._session.close(keep_jobs=self._runtime.keeps_jobs)

    def _enter(self, session: Session) -> None:
        self._session = session
        self._dialogue = Dialogue(session)
        self._means_whole_project = not session.turns.all

    def _use(self, settings: Settings) -> None:
        self._client = self._runtime.client(settings)
        self._settings = settings


def _summary_of(turn: Turn) -> TurnSummary:
    if turn.ending is None:
        return TurnSummary(turn.task, "")
    return TurnSummary(turn.task, turn.ending.answer or turn.ending.reason)
