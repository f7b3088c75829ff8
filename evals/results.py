"""Results on disk, one file a task, so that a stopped run goes on where it was."""

import hashlib
import json
import re
from dataclasses import asdict, dataclass
from pathlib import Path

from config import __version__
from config.errors import ConfigError
from config.settings import Settings
from evals.attempt import SCORED_SETTINGS, Attempt
from evals.tasks import Task


@dataclass(frozen=True)
class Result:
    task: str
    digest: str
    solved: bool
    check_output: str
    attempt: Attempt


class Results:
    """The results of one set-up. Another model, limit or version gets another folder."""

    def __init__(self, parent: Path, settings: Settings, timeout: int) -> None:
        scored = {name: getattr(settings, name) for name in SCORED_SETTINGS}
        setup = json.dumps({**scored, "timeout": timeout, "version": __version__}, indent=2)
        label = re.sub(r"[^\w.]+", "-", settings.model)[:80]
        self.folder = parent / f"{label}-{hashlib.sha256(setup.encode()).hexdigest()[:8]}"
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "setup.json").write_text(setup)

    def events_file(self, task: Task) -> Path:
        return self.folder / f"{task.name}.jsonl"

    def load(self, task: Task) -> Result | None:
        """The saved result, unless the task has changed since."""
        path = self._file(task.name)
        if not path.exists():
            return None
        try:
            saved = json.loads(path.read_bytes())
            result = Result(**{**saved, "attempt": Attempt(**saved["attempt"])})
        except (ValueError, TypeError, KeyError) as error:
            raise ConfigError(f"{path} is damaged. Delete it to run that task again.") from error
        return result if result.digest == task.digest else None

    def save(self, result: Result) -> None:
        draft = self.folder / f"{result.task}.draft"
        draft.write_text(json.dumps(asdict(result), indent=2))
        draft.replace(self._file(result.task))

    def forget(self, task: Task) -> None:
        self._file(task.name).unlink(missing_ok=True)

    def _file(self, name: str) -> Path:
        return self.folder / f"{name}.result.json"
