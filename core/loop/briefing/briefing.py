"""Tell the model of the project, its instructions, the mode and the user's words, each when it starts to apply."""

import asyncio
import datetime
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

from config import limits, meta_prompt
from core.events import MessageAdded
from core.loop.briefing.attachments import attachments
from core.loop.briefing.instructions import Instructions
from core.loop.briefing.markdown_files import skills
from core.loop.briefing.project_facts import command_for_tests, missing_dependencies, toolchains
from core.policy.approvals import Approvals
from core.session.dialogue import Dialogue
from core.session.elements import element
from tools.base.errors import ToolError
from tools.files.listing import list_files
from tools.project import Project
from tools.workspace.git_summary import git_summary


class Briefing:
    def __init__(self, dialogue: Dialogue, approvals: Approvals, take_queued: Callable[[], str]) -> None:
        self._dialogue = dialogue
        self._project = dialogue.session.project
        self._instructions = Instructions(self._project)
        self._approvals = approvals
        self._take_queued = take_queued

    async def open(self, mcp_servers: Iterable[str]) -> None:
        """At the start of a turn. The date and the sandbox can differ from the last turn's."""
        history = self._dialogue.history
        standing = [
            meta_prompt.TODAY.format(date=datetime.date.today()),
            await self._approvals.describe_for_model(),
        ]
        if not history.has_context:
            self._dialogue.emit(
                await asyncio.to_thread(_project_context, self._project, standing, mcp_servers)
            )
        for fact in standing:
            if not history.was_told(fact):
                self._dialogue.tell_model(fact)

    async def say(self, text: str, typed: str) -> None:
        """A message from the user. Files are attached from `typed`, their own words."""
        for event in await asyncio.to_thread(
            attachments, self._project, typed, self._dialogue.history.has_already
        ):
            self._dialogue.emit(event)
        await self._send_instructions()
        self._dialogue.emit(MessageAdded("user", text))

    async def update(self) -> None:
        """Before each request."""
        if said := self._take_queued():
            self._dialogue.notify(f"Sent to the model: {said}")
            await self.say(said, said)
        await self._send_instructions()
        is_planning = self._approvals.mode == "plan"
        if is_planning != self._dialogue.history.told_plan_mode:
            self._dialogue.tell_model(meta_prompt.PLAN_MODE if is_planning else meta_prompt.PLAN_MODE_OFF)
        for problem in self._project.workspace.secrets.take_problems():
            self._dialogue.notify(problem, "warning")

    async def _send_instructions(self) -> None:
        history = self._dialogue.history
        news = await asyncio.to_thread(
            self._instructions.news, history.visited_folders, history.instruction_files
        )
        for event in news:
            self._dialogue.emit(event)


def _project_context(project: Project, standing: list[str], mcp_servers: Iterable[str]) -> MessageAdded:
    system = os.uname()
    lines = [f"Platform: {system.sysname} {system.machine}", *standing]
    if top := project.workspace.enclosing:
        lines.append(meta_prompt.ENCLOSING_REPOSITORY.format(top=top))
    if tools := ", ".join(toolchains(project.workspace)):
        lines.append(f"Tools: {tools}")
    if missing := "; ".join(missing_dependencies(project.root)):
        lines.append(f"Dependencies: {missing}")
    if tests := command_for_tests(project.root):
        lines.append(f"Tests: {tests}")
    if servers := ", ".join(mcp_servers):
        lines.append(f"MCP servers: {servers}")
        lines.append(f"Absolute path of the project, for MCP tools: {project.root}")
    try:
        with ThreadPoolExecutor(1) as pool:  # both mostly wait for git
            summary = pool.submit(git_summary, project.workspace)
            files = list_files(project.files, ".", limits.FIRST_LISTED_ENTRIES)
        if git := summary.result():
            lines.append(element("git", git))
        lines.append(element("files", files))
    except ToolError as error:
        lines.append(str(error))
    if listed := "\n".join(skills(project)):
        lines.append(element("skills", listed, use="READ_FILE one when it fits the task"))
    return MessageAdded("context", element("project", "\n".join(lines)))
