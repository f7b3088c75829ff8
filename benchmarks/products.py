"""How to start each product, and how a model tells it to read, run, fix and finish."""

# mypy: disable-error-code="no-untyped-call"

import json
import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from benchmarks import wire
from benchmarks.install import Package
from benchmarks.project import BUG, BUGGY_FILE, FIX, TEST_COMMAND
from benchmarks.wire import MODEL, Call, Part
from tests.support import protocol
from tests.support.cli import MAIN


class Product(ABC):
    """The defaults suit an agent on Gemini's streaming API that does everything through its shell."""

    key: str  # for --only
    title: str
    package: Package | None = None
    prompt_mark: str  # on the screen when the prompt is up
    terminal = False
    has_version = True
    attaches_named_files = False

    @property
    def program(self) -> list[str]:
        assert self.package
        return [str(self.package.program)]

    @abstractmethod
    def configure(self, home: Path, project: Path, url: str) -> dict[str, str]:
        """Write its settings, with telemetry and update checks off, and give its environment."""

    @abstractmethod
    def arguments(self, task: str | None) -> list[str]:
        """For one unattended task, or for a conversation."""

    @abstractmethod
    def shell(self, line: str) -> Part: ...

    def read(self, path: str) -> Part:
        return self.shell(f"cat {path}")

    def fix_and_test(self) -> list[Part]:
        old = BUG.replace("*", r"\*")
        return [self.shell(f"sed -i 's/{old}/{FIX}/' {BUGGY_FILE} && {TEST_COMMAND}")]

    def finish(self) -> Part:
        return "Done."

    def encode(self, parts: Sequence[Part]) -> bytes:
        return wire.http_events(wire.gemini(parts))


class AgentCode(Product):
    key = "agent-code"
    prompt_mark = ">"
    attaches_named_files = True

    def __init__(self, terminal: bool) -> None:
        self.terminal = terminal
        self.title = f"Agent Code, {'terminal' if terminal else 'pipe'}"

    @property
    def program(self) -> list[str]:
        return MAIN

    def configure(self, home: Path, project: Path, url: str) -> dict[str, str]:
        return {"GOOGLE_GEMINI_BASE_URL": url, "DEBUG_RAW_CONTENT": "false"}

    def arguments(self, task: str | None) -> list[str]:
        return ["--yes", task] if task else ["--yes"]

    def shell(self, line: str) -> Part:
        return str(protocol.run(line))

    def read(self, path: str) -> Part:
        return str(protocol.read(path))

    def fix_and_test(self) -> list[Part]:
        return [protocol.edit(BUGGY_FILE, BUG, FIX) + protocol.run(TEST_COMMAND)]

    def finish(self) -> Part:
        return str(protocol.finish())


class GeminiCli(Product):
    key = "gemini-cli"
    package = Package("npm", "@google/gemini-cli", "0.72.0", "gemini")
    title = f"Gemini CLI {package.version}"
    prompt_mark = "Type your message"

    def configure(self, home: Path, project: Path, url: str) -> dict[str, str]:
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
        }
        _write(home / ".gemini/settings.json", json.dumps(settings))
        return {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_CLI_TRUST_WORKSPACE": "true"}

    def arguments(self, task: str | None) -> list[str]:
        return ["-m", MODEL, "--yolo", *(["-p", task] if task else [])]

    def shell(self, line: str) -> Part:
        return Call("run_shell_command", {"command": line})

    def read(self, path: str) -> Part:
        return Call("read_file", {"file_path": path})

    def fix_and_test(self) -> list[Part]:
        edit = {"file_path": BUGGY_FILE, "instruction": "Fix the sign.", "old_string": BUG, "new_string": FIX}
        test = {"command": TEST_COMMAND, "wait_for_previous": True}
        return [Call("replace", edit), Call("run_shell_command", test)]


class MiniSweAgent(Product):
    key = "mini-swe-agent"
    package = Package("pypi", "mini-swe-agent", "2.4.6", "mini", also=("litellm==1.115.1",))
    title = f"mini-swe-agent {package.version}"
    prompt_mark = "What do you want to do?"
    has_version = False

    def configure(self, home: Path, project: Path, url: str) -> dict[str, str]:
        return {
            "GEMINI_API_BASE": f"{url}/v1beta",
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            "MSWEA_CONFIGURED": "true",
            "MSWEA_COST_TRACKING": "ignore_errors",
        }

    def arguments(self, task: str | None) -> list[str]:
        return ["-m", f"gemini/{MODEL}", "-y", *(["--exit-immediately", "-t", task] if task else [])]

    def shell(self, line: str) -> Part:
        return Call("bash", {"command": line})

    def finish(self) -> Part:
        return self.shell("echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT")

    def encode(self, parts: Sequence[Part]) -> bytes:
        return wire.http_json(wire.gemini(parts))


class Codex(Product):
    key = "codex"
    package = Package("npm", "@openai/codex", "0.177.4", "codex")
    title = f"Codex {package.version} (not on Gemini)"
    prompt_mark = "›"

    def configure(self, home: Path, project: Path, url: str) -> dict[str, str]:
        settings = f"""
            model = "{MODEL}"
            model_provider = "scripted"
            check_for_update_on_startup = false
            analytics.enabled = false
            feedback.enabled = false
            features = {{ daemon_updates = false, plugins = false }}  # both fetch updates at launch
            projects.{json.dumps(str(project))}.trust_level = "trusted"

            [model_providers.scripted]
            name = "scripted"
            base_url = "{url}/v1"
            wire_api = "responses"
            env_key = "GEMINI_API_KEY"
        """
        _write(home / ".codex/config.toml", settings)
        return {}

    def arguments(self, task: str | None) -> list[str]:
        return ["exec", "-s", "workspace-write", task] if task else []

    def shell(self, line: str) -> Part:
        return Call("exec_command", {"cmd": line})

    def encode(self, parts: Sequence[Part]) -> bytes:
        return wire.http_events(*wire.responses(parts))


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)


PIPE, TERMINAL = OURS = AgentCode(terminal=False), AgentCode(terminal=True)
GEMINI_PEERS = (GeminiCli(), MiniSweAgent())
CODEX = Codex()
PRODUCTS: tuple[Product, ...] = (*OURS, *GEMINI_PEERS, CODEX)

# The floor under any program on the SDK. It prints the clock, so that its exit is not counted.
BARE_SDK = [
    sys.executable,
    "-c",
    "import time; from google import genai; c = genai.Client(); print(time.monotonic())",
]
