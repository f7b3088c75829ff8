"""What a line from the user means: a task, a /command or a !shell line. The same for every front end."""

import difflib
import itertools
import shlex
from collections.abc import Awaitable, Callable
from dataclasses import replace

from config import meta_prompt
from config.errors import ConfigError
from config.loading import convert, read_settings_text
from core import briefing, undo
from core.agent import AgentCode
from core.approvals import Stopped
from core.events import TurnFinished
from core.model import ModelError
from core.receipt import diff_of
from core.session_log import find_session, list_sessions
from core.turns import Turns
from tools.errors import ToolError
from ui import words
from ui.front_end import Display
from ui.keyboard import Nobody

_KEYS = (
    "@path attaches a file; !command runs it in the sandbox. Alt+Enter or a final \\ starts a new line, "
    "Ctrl-R searches the history, and Ctrl-X Ctrl-E opens $EDITOR. Esc or Ctrl-C stops a turn; what you type "
    "during one is sent with its next step. quit, exit or Ctrl-D leaves."
)
_PICKED_SESSIONS = 15

Handler = Callable[["Interpreter", str], Awaitable[TurnFinished | None]]
_BUILT_IN: dict[str, tuple[str, Handler]] = {}


def _slash(name: str, help: str) -> Callable[[Handler], Handler]:
    def declare(handler: Handler) -> Handler:
        _BUILT_IN[name] = help, handler
        return handler

    return declare


def is_command(line: str) -> bool:
    """A path such as /etc/hosts starts a task, not a command."""
    word = line.split(maxsplit=1)[0]
    return word.startswith("!") or (word.startswith("/") and not set(word[1:]) & set("/."))


class Interpreter:
    def __init__(
        self, agent: AgentCode, display: Display, keyboard: Nobody, *, is_typed: bool = True
    ) -> None:
        self.agent = agent
        self.display = display
        self.keyboard = keyboard
        self._is_typed = is_typed

    async def run(self, line: str) -> TurnFinished | None:
        """How the turn ended, if the line led to one or failed."""
        try:
            if not is_command(line):
                return await self.agent.run_turn(line)
            if line.startswith("!"):
                await self.agent.run_shell(line[1:].strip(), network=self._is_typed)
                return None
            name, *rest = line[1:].split(maxsplit=1) or ["help"]
            return await self._run_command(name, "".join(rest))
        except (ConfigError, ToolError, ModelError, Stopped, OSError) as error:
            self.agent.session.notify(str(error), "error")
            return TurnFinished("failed", reason=str(error))

    def commands(self) -> dict[str, str]:
        """Each command's help."""
        custom = {
            name: fields.get("description", "your own command")
            for name, (fields, _) in self._custom().items()
        }
        return {name: help for name, (help, _) in _BUILT_IN.items()} | custom

    def say(self, text: str) -> None:
        self.agent.session.notify(text, "report")

    def reopen_latest(self, wanted: Callable[[Turns], object]) -> None:
        """In a session with no turn yet, undo and its kin mean the latest session that has something for them."""
        if not self.agent.session.turns.all:
            self.agent.open_latest(wanted)
            if self.agent.session.turns.all:
                self.agent.session.notify(f"Reopened session {self.agent.session.id}.")

    async def _run_command(self, name: str, argument: str) -> TurnFinished | None:
        if name in _BUILT_IN:
            return await _BUILT_IN[name][1](self, argument)
        if custom := self._custom().get(name):
            template = custom[1] if "$ARGUMENTS" in custom[1] else custom[1] + "\n\n$ARGUMENTS"
            return await self.agent.run_turn(template.replace("$ARGUMENTS", argument).strip(), typed=argument)
        near = difflib.get_close_matches(name, self.commands(), 1)
        raise ConfigError(
            f"There is no command /{name}. " + (f"Did you mean /{near[0]}?" if near else "See /help.")
        )

    def _custom(self) -> dict[str, tuple[dict[str, str], str]]:
        """Markdown files: the project's, and over them the user's. None can replace a built-in command."""
        workspace = self.agent.workspace
        texts = {
            file.stem: briefing.read_text(self.agent.tools, workspace.relative(file))
            for file in sorted(workspace.root.glob(".agents/commands/*.md"))
        }
        for file in sorted(self.agent.settings.config_dir.glob("commands/*.md")):
            texts[file.stem] = read_settings_text(file).replace("\r\n", "\n").strip()
        return {
            name: briefing.front_matter(text)
            for name, text in texts.items()
            if text and name not in _BUILT_IN
        }


@_slash("help", "list the commands and keys")
async def _help(user: Interpreter, argument: str) -> None:
    user.say("\n".join(f"/{name:13}{help}" for name, help in user.commands().items()) + f"\n\n{_KEYS}")


@_slash("undo", "take back the last turn's changes")
async def _undo(user: Interpreter, argument: str) -> TurnFinished | None:
    user.reopen_latest(lambda turns: turns.undoable)
    is_whole = await undo.undo(user.agent.session, user.agent.checkpoints, user.agent.approvals.approver)
    return None if is_whole else TurnFinished("failed")


@_slash("redo", "take back the last undo")
async def _redo(user: Interpreter, argument: str) -> TurnFinished | None:
    user.reopen_latest(lambda turns: turns.redoable)
    return None if undo.redo(user.agent.session, user.agent.checkpoints) else TurnFinished("failed")


@_slash("diff", "show the changes that /undo would take back")
async def _diff(user: Interpreter, argument: str) -> None:
    user.reopen_latest(lambda turns: turns.undoable)
    agent = user.agent
    agent.checkpoints.catch_up()
    turn = agent.session.turns.undoable
    if diff := turn and diff_of(turn, agent.checkpoints.store, agent.workspace):
        agent.session.notify(diff, "diff")
    else:
        user.say("No file has changed.")


@_slash("show", "show the last turn's folded output whole")
async def _show(user: Interpreter, argument: str) -> None:
    if not user.display.unfold():
        user.say("Nothing was folded.")


@_slash("mode", "show or set the mode: ask, edit, auto or plan")
async def _mode(user: Interpreter, argument: str) -> None:
    if argument:
        user.agent.approvals.mode = convert("mode", argument, "The mode")
    user.say(f"Mode: {user.agent.approvals.mode}")


@_slash("model", "show or set the model")
async def _model(user: Interpreter, argument: str) -> None:
    if argument:
        user.agent.use_model(replace(user.agent.settings, model=argument))
    user.say(f"Model: {user.agent.settings.model}")


@_slash("cost", "show this session's tokens and cost")
async def _cost(user: Interpreter, argument: str) -> None:
    session = user.agent.session
    user.say(
        f"Session: {words.usage(session.turns.usage)}\nContext: about {session.conversation.tokens:,} tokens"
    )


@_slash("jobs", "list background jobs; /jobs stop N ends one")
async def _jobs(user: Interpreter, argument: str) -> None:
    jobs = user.agent.tools.jobs
    if argument:
        user.say(await jobs.stop(_number(argument, "stop", "/jobs")))
    else:
        user.say("\n".join(jobs.describe()) or "No jobs.")


@_slash("permissions", "list what is always allowed; /permissions remove N")
async def _permissions(user: Interpreter, argument: str) -> None:
    store = user.agent.approvals.rules
    rules = store.all()
    if argument:
        number = _number(argument, "remove", "/permissions")
        if not 0 < number <= len(rules):
            raise ConfigError(f"There is no rule {number}.")
        user.say(f"Removed: {shlex.join(rules.pop(number - 1))}")
        store.save(rules)
    elif rules:
        listed = "\n".join(f"{number}. {shlex.join(rule)}" for number, rule in enumerate(rules, 1))
        user.say(f"Always allowed in this project (/permissions remove N):\n{listed}")
    else:
        user.say("Nothing is always allowed in this project.")


@_slash("compact", "summarise the history to free the context")
async def _compact(user: Interpreter, argument: str) -> None:
    if user.agent.session.conversation.messages[1:]:
        await user.agent.compactor.compact(summarise=True)
    else:
        user.say("There is nothing to compact.")


@_slash("clear", "start a new session")
async def _clear(user: Interpreter, argument: str) -> None:
    user.agent.open_session(None)
    user.say("Started a new session. /resume goes back to an earlier one.")


@_slash("resume", "pick an earlier session, or /resume ID")
async def _resume(user: Interpreter, argument: str) -> None:
    agent = user.agent
    if not argument:
        others = (
            session for session in list_sessions(agent.workspace.store) if session.id != agent.session.id
        )
        sessions = list(itertools.islice(others, _PICKED_SESSIONS))
        user.say(
            "\n".join(f"{n:2}. {s}" for n, s in enumerate(sessions, 1)) or "There are no other sessions."
        )
        argument = (
            sessions and await user.keyboard.line("Which one? ", "its number, or Enter for none")
        ) or ""
        if argument.isdecimal() and 0 < int(argument) <= len(sessions):
            argument = sessions[int(argument) - 1].id
    if argument:
        agent.open_session(find_session([agent.workspace.store], argument).stem)
        user.say(words.resumed(agent.session))


@_slash("init", "draft an AGENTS.md for this project")
async def _init(user: Interpreter, argument: str) -> TurnFinished:
    return await user.agent.run_turn(f"{meta_prompt.INIT_TASK} {argument}".strip())


def _number(argument: str, verb: str, command: str) -> int:
    given, _, number = argument.partition(" ")
    if given != verb or not number.strip().isdecimal():
        raise ConfigError(f"Use {command}, or {command} {verb} N.")
    return int(number)
