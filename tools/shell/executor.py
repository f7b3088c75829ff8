"""Runs shell commands in the session's sandbox."""

import asyncio
import contextlib
import math
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from config.settings import Settings
from tools.base.access import Access, Connector
from tools.base.errors import ToolError
from tools.base.grants import OUTSIDE
from tools.base.recording import Recorder
from tools.base.waiting import finish
from tools.sandbox.base import Cause, Outcome, SandboxStatus, Sink
from tools.sandbox.choice import Choice, choose
from tools.sandbox.hints import likely_causes
from tools.sandbox.home import plain_environment
from tools.sandbox.network.hosts import Hosts
from tools.sandbox.network.published import PublishedPorts
from tools.shell import project_tools
from tools.shell.clock import Clock, UntimedRecorder, untimed_connector
from tools.shell.job_terminal import JobTerminal
from tools.shell.output import Capture, LiveOutput
from tools.shell.pipelines import PipeWatch
from tools.shell.saved import cut_and_save
from tools.source.shell_looking import only_looks
from tools.source.shell_state import lost_state_note
from tools.workspace.gate import Workspace

_LINGER_SECONDS = 0.2  # for the likes of `> >(tee log)`, which end just after the shell
_OWN_VARIABLES = ("GEMINI_API_KEY", "GOOGLE_API_KEY", "OPENAI_API_KEY", "AGENT_CODE_")
_LEFT_OVER = (
    "Processes that the command left running were ended. Start servers and watchers with BACKGROUND_COMMAND."
)


@dataclass(frozen=True)
class ShellResult:
    output: str
    exit_status: int | None  # None when timed out
    warnings: tuple[str, ...]  # for the user too
    hints: tuple[str, ...]  # for the model alone
    saved: str  # the file with all of the output, if it was cut

    @property
    def notes(self) -> tuple[str, ...]:
        return self.warnings + self.hints


class TerminalExecutor:
    def __init__(self, settings: Settings, workspace: Workspace) -> None:
        self._settings = settings
        self._workspace = workspace
        self._choosing: dict[str, asyncio.Task[Choice]] = {}  # the session's back end, and `off` for OUTSIDE
        self.mask = workspace.masker.mask

    async def status(self) -> SandboxStatus:
        """What holds in this session. The back end is chosen and probed on the first call."""
        return (await self._choice()).status

    async def run(
        self,
        access: Access,
        *,
        timeout: float,
        on_output: Callable[[str], None],
        recorder: Recorder | None = None,
        connect: Connector | None = None,
    ) -> ShellResult:
        await self._choice()  # the probe is not on the command's clock
        capture, live = Capture(self.mask), LiveOutput(self.mask, on_output)
        notes: list[str] = []
        clock = Clock(timeout)
        if recorder:
            recorder = UntimedRecorder(recorder, clock)
        if connect:
            connect = untimed_connector(connect, clock)

        def sink(data: bytes) -> None:
            capture.add(data)
            live.add(data)

        status = None
        with contextlib.closing(capture):
            with contextlib.closing(live), contextlib.suppress(TimeoutError):
                async with clock.limit():
                    outcome = await self.execute(access, sink, notes, recorder=recorder, connect=connect)
                status = outcome.status
                if outcome.left_over:
                    notes.append(_LEFT_OVER)
            # The middle of a test run or a build that passed is seldom read, yet goes with every later request.
            is_brief = status == 0 and not notes and not only_looks(access.shell)
            output, saved = await self.cut_and_save(capture, is_brief=is_brief)
        hints = []
        if status != 0:
            hints = await self.explain(output, access, notes)
        elif hint := lost_state_note(access.shell):
            hints = [hint]
        return ShellResult(output, status, tuple(notes), tuple(hints), saved)

    async def execute(
        self,
        access: Access,
        sink: Sink,
        notes: list[str],
        *,
        recorder: Recorder | None = None,
        connect: Connector | None = None,
        terminal: JobTerminal | None = None,
        published: PublishedPorts | None = None,
    ) -> Outcome:
        """One line, with no time limit; given a terminal, a job. `notes` is added to however it ends."""
        secrets = self._workspace.secrets
        if "\0" in access.shell:
            raise ToolError("A shell command cannot hold a NUL character. Write it as printf '\\0'.")
        secrets.paths.refuse_printing(access.shell)
        is_outside = await self._is_outside(access)
        choice = await self._choice("off" if is_outside else "")
        if access.is_read_only and choice.status.confined and not choice.status.read_only:
            raise ToolError(f"The {choice.status.name} sandbox cannot keep the workspace read-only here.")
        pipes, output = PipeWatch(access.shell), secrets.output_filter(sink)

        def receive(data: bytes) -> None:
            run.see(data)
            output.add(pipes.take_reports(data))

        linger = math.inf if terminal else _LINGER_SECONDS
        hosts = None if _only_looks(access) else Hosts(access.grants, connect, notes)
        try:
            async with contextlib.AsyncExitStack() as stack:
                run = await stack.enter_async_context(
                    choice.policy.enforcing(access, notes, linger=linger, recorder=recorder)
                )
                plan, script = run.plan, run.prelude
                if choice.caches:
                    plan = stack.enter_context(choice.caches.open(plan, access.shell))
                    script += choice.caches.prelude(access.shell)
                plan = await stack.enter_async_context(choice.network.open(plan, hosts, published))
                stack.callback(output.close)
                device = stack.enter_context(terminal.opened(receive)) if terminal else None
                script += project_tools.prelude(access, plan.root, plan.environment) + pipes.script
                plan = replace(plan, terminal=device)
                if is_outside:
                    plan = replace(plan, environment=_users_environment(plan.root))
                outcome = await choice.sandbox.run(plan, script.encode(errors="surrogateescape"), receive)
                run.status, failures = pipes.verdict(outcome.status)
                notes += failures
        except (OSError, UnicodeError) as error:
            raise ToolError(f"The shell could not run the command: {error}") from error
        return replace(outcome, status=run.status)

    async def cut_and_save(self, capture: Capture, *, is_brief: bool = False) -> tuple[str, str]:
        return await finish(cut_and_save(capture, self._workspace.saved_outputs, is_brief=is_brief))

    async def explain(self, output: str, access: Access, notes: list[str]) -> list[str]:
        """Where the sandbox is the likely cause of a failure with this output, what to do about it."""
        status = await self.status()
        if OUTSIDE in access.grants or not status.confined:
            return []
        if any(isinstance(note, Cause) for note in notes):
            return []
        return likely_causes(output, self._workspace, access, status)

    async def close(self) -> None:
        choosing, self._choosing = self._choosing, {}
        await finish(asyncio.gather(*map(_close, choosing.values())))

    async def _is_outside(self, access: Access) -> bool:
        """With no sandbox nobody is asked for this grant, so the model's commands gain nothing by it."""
        return OUTSIDE in access.grants and (access.author == "user" or (await self.status()).confined)

    async def _choice(self, name: str = "") -> Choice:
        name = name or self._settings.sandbox
        if name not in self._choosing:
            settings = replace(self._settings, sandbox=name)
            self._choosing[name] = asyncio.create_task(choose(settings, self._workspace))
        return await asyncio.shield(self._choosing[name])


def _only_looks(access: Access) -> bool:
    """Such a command runs unasked, so it gets no host, port or socket, whatever has been granted."""
    return access.is_read_only and only_looks(access.shell)


def _users_environment(root: Path) -> dict[str, str]:
    """With their credentials, and still with no pager or editor."""
    theirs = {name: value for name, value in os.environ.items() if not name.startswith(_OWN_VARIABLES)}
    return theirs | plain_environment(root)


async def _close(choosing: asyncio.Task[Choice]) -> None:
    choosing.cancel()
    (choice,) = await asyncio.gather(choosing, return_exceptions=True)
    if isinstance(choice, Choice):
        await choice.close()
