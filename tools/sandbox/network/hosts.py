"""Which hosts one running command may reach. It asks once for each grant, and tells the model of refusals."""

import asyncio
from collections.abc import Collection

from tools.base.access import Connector
from tools.base.errors import ToolError
from tools.base.grants import Grant
from tools.sandbox.base import Cause
from tools.sandbox.network.destinations import Destination, grant_for, is_covered

_MOST_NOTES = 8


class Hosts:
    def __init__(self, grants: Collection[Grant], connect: Connector | None, notes: list[str]) -> None:
        self.grants = set(grants)
        self._connect = connect
        self._notes = notes
        self._noted: set[object] = set()
        self._questions: dict[Grant, tuple[Destination, asyncio.Task[str]]] = {}

    async def admit(self, destination: Destination, registries: Collection[Destination]) -> None:
        """Raises ToolError if it is refused."""
        if is_covered(destination, self.grants, registries):
            return
        grant = grant_for(destination, registries)
        if grant not in self._questions:
            self._questions[grant] = destination, asyncio.create_task(self._ask(grant))
        refusal = await asyncio.shield(self._questions[grant][1])
        if refusal:
            raise ToolError(refusal)

    def note(self, destination: Destination, text: str) -> None:
        if destination.host not in self._noted and len(self._noted) < _MOST_NOTES:
            self._noted.add(destination.host)
            self._notes.append(Cause(text))

    def close(self) -> None:
        for grant, (destination, question) in self._questions.items():
            if question.cancel():
                self.note(
                    destination,
                    f"The command ended before the user had answered whether it may reach {destination}. "
                    f'To ask beforehand, give it allow="{grant}".',
                )

    async def _ask(self, grant: Grant) -> str:
        """Why it is refused, if it is."""
        if self._connect is None:
            return f"Nobody can be asked here. Use --allow {grant} to allow it."
        try:
            self.grants.update((*await self._connect(grant), grant))
        except ToolError as error:
            return str(error) if "--allow" in str(error) else f"{error} (It takes --allow {grant}.)"
        return ""
