"""From arguments to an exit status: settle the settings, then hand over to one front end.

Heavy modules are imported where they are first needed, since start-up time is mostly imports.
"""

import asyncio
import contextlib
import logging
import signal
import sys
import warnings
from argparse import Namespace
from collections.abc import AsyncIterator, Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Any

from config import __version__, limits
from config.errors import ConfigError, require_extra
from config.loading import load_settings
from config.settings import Settings
from tools.errors import ToolError
from tools.workspace import Workspace
from ui import first_run
from ui.terminal import complain, has_screen, one_line, prepare_streams

if TYPE_CHECKING:
    from ui.chat import Chat, Reader
    from ui.front_end import Display
    from ui.prompt import Prompt


def run(arguments: Namespace) -> int:
    prepare_streams()
    logging.getLogger().addHandler(logging.NullHandler())  # libraries do not get to write on our screen
    warnings.simplefilter("ignore")
    display, reason = None, ""
    if arguments.json:
        from ui.json_lines import JsonDisplay

        display = JsonDisplay()
    try:
        status = _dispatch(arguments, display)
    except (KeyboardInterrupt, asyncio.CancelledError):
        status = 130
    except BrokenPipeError:  # the reader has left, as `head` does
        return 1
    except (ConfigError, ToolError, OSError) as error:
        status, reason = 2 if isinstance(error, ConfigError) else 1, str(error)
        complain(f"Error: {reason}")
    if display:
        display.close(status, reason)
    return status


def _dispatch(arguments: Namespace, display: "Display | None") -> int:
    settings = load_settings(vars(arguments))
    task = " ".join(arguments.task).strip()
    alone = [name for name in ("demo", "doctor", "acp", "history", "undo") if getattr(arguments, name)]
    if len(alone) + bool(task) > 1:
        raise ConfigError(f"--{alone[0]} cannot be given with {f'--{alone[1]}' if alone[1:] else 'a task'}.")
    if arguments.json and alone in (["doctor"], ["acp"]):
        raise ConfigError(f"--{alone[0]} has no --json form.")
    if arguments.task and not task:
        raise ConfigError("The task is empty.")
    if arguments.demo:
        from ui.demo import play

        return _run_loop(play(settings, display))
    if arguments.doctor:
        from ui.doctor import examine

        return _run_loop(examine(settings))
    if arguments.acp:
        require_extra("acp", "acp")
        from ui.acp_server import serve

        return _run_loop(serve(settings))
    if arguments.history:
        from ui.history import show_history

        return show_history(settings, arguments.workspace, as_json=arguments.json)

    root, resumed = _choose_project(arguments, settings)
    settings = settings if arguments.undo else first_run.with_key(settings)
    launch = _Launch(arguments, settings, Workspace(root, settings), display, resumed)
    if arguments.undo:
        return _run_loop(launch.undo())
    return _run_loop(launch.task(task, first_run.piped_input()) if task else launch.conversation())


def _choose_project(arguments: Namespace, settings: Settings) -> tuple[Path, str | None]:
    if not (arguments.resume or arguments.latest):
        return first_run.choose_workspace(arguments.workspace), None
    from ui.history import choose_session

    return choose_session(settings, arguments.workspace, arguments.resume)


def _run_loop(work: Coroutine[Any, Any, int]) -> int:
    """Unlike asyncio.run, this does not wait for threads at the end. A signal to end closes things in order."""
    loop = asyncio.new_event_loop()
    task = loop.create_task(work)
    for number in (signal.SIGTERM, signal.SIGHUP):
        loop.add_signal_handler(number, task.cancel)
    try:
        return loop.run_until_complete(task)
    except KeyboardInterrupt:
        task.cancel()
        return loop.run_until_complete(task)


class _Launch:
    def __init__(
        self,
        arguments: Namespace,
        settings: Settings,
        workspace: Workspace,
        display: "Display | None",
        resumed: str | None,
    ) -> None:
        self._stays = arguments.interactive
        self._settings = settings
        self._workspace = workspace
        self._display = display
        self._resumed = resumed
        self._has_prompt = (
            first_run.can_ask() and has_screen() and not (settings.debug_raw_content or display)
        )

    async def undo(self) -> int:
        from ui.chat import exit_status

        async with self._opened(self._build(can_ask=False)) as chat:
            return exit_status(await chat.interpreter.run("/undo"))

    async def task(self, text: str, piped: str) -> int:
        from core.events import MessageAdded
        from ui.chat import exit_status

        async with self._opened(self._build()) as chat:
            chat.agent.requester.load()
            await chat.announce_sandbox(always=self._stays)
            attached = [MessageAdded("attachment", piped, "piped input")] if piped.strip() else []
            ending = await chat.attend(chat.agent.run_turn(text, attached=attached))
            if not (self._stays and first_run.can_ask() and self._display is None):
                return exit_status(ending)
            read = self._connect(self._prompt(), chat) if self._has_prompt else chat.read_plainly
            return await chat.converse(read, is_piped=False, ending=ending)

    async def conversation(self) -> int:
        is_piped = not sys.stdin.isatty() or self._display is not None
        if not is_piped:
            print(
                f"Agent Code {__version__} in {one_line(str(self._workspace.root))}. /help lists the commands."
            )
        if self._has_prompt:
            return await self._prompted_conversation()
        async with self._opened(self._build()) as chat:
            chat.agent.requester.load()
            await self._greet(chat, always=not is_piped)
            return await chat.converse(_read_piped_line if is_piped else chat.read_plainly, is_piped=is_piped)

    async def _prompted_conversation(self) -> int:
        """The prompt comes first, and everything else loads while the user types."""
        prompt = self._prompt()
        pending = [asyncio.create_task(prompt.read())]

        async def read(draft: str) -> str | None:
            return await (pending.pop() if pending else prompt.read(draft))

        try:
            await prompt.is_drawn.wait()
            async with self._opened(await asyncio.to_thread(self._build)) as chat:
                self._connect(prompt, chat)
                await self._greet(chat, always=True, around=prompt.above)
                chat.agent.requester.load().add_done_callback(lambda _: chat.agent.checkpoints.warm())
                return await chat.converse(read, is_piped=False)
        finally:
            for task in pending:  # gives the terminal back
                task.cancel()
                await asyncio.wait([task])

    def _build(self, *, can_ask: bool = True) -> "Chat":
        from ui.chat import Chat, make_display

        display = self._display or make_display(self._settings)
        return Chat(self._settings, self._workspace, display, can_ask=can_ask and self._display is None)

    @contextlib.asynccontextmanager
    async def _opened(self, chat: "Chat") -> "AsyncIterator[Chat]":
        async with contextlib.aclosing(chat.agent):
            if self._resumed:
                chat.agent.open_session(self._resumed)
            yield chat

    async def _greet(self, chat: "Chat", *, always: bool, around: Any = contextlib.nullcontext) -> None:
        from ui import words

        await chat.announce_sandbox(always=always, around=around)
        if self._resumed:
            with around():
                chat.interpreter.say(words.resumed(chat.agent.session))

    def _prompt(self) -> "Prompt":
        from ui.prompt import Prompt

        return Prompt(self._workspace, f"{self._settings.model} · {self._settings.mode}")

    @staticmethod
    def _connect(prompt: "Prompt", chat: "Chat") -> "Reader":
        prompt.status, prompt.commands, prompt.paths = (
            chat.status_line,
            chat.interpreter.commands,
            chat.agent.tools.files.all,
        )
        return prompt.read


async def _read_piped_line(draft: str) -> str | None:
    line = await asyncio.to_thread(sys.stdin.buffer.readline, limits.MESSAGE_CHARACTERS + 1)
    return first_run.as_text(line) if line else None
