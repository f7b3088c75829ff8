"""Builds the image, then runs real tasks through compose and through `--sandbox docker`.

    python tests/docker_check.py

It needs an engine, compose and the project's development packages, but no key: the model is the tests'
scripted server. It works on a temporary copy of the project and removes what it made.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pexpect
import pytest

from docker import from_env

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.support.cli import ROOT, Cli, wait_until
from tests.support.protocol import command, finish, run, write
from tests.support.server import KEY, ScriptedServer

NAME = f"agent-code-check-{os.getpid()}"
COMPOSE = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
OWNER = os.getuid() or 1234  # as root, take an owner that the image does not know

TASK = write("hello.py", "print(6 * 7)\n") + run(
    'python hello.py | tee out.txt; echo "user=$(id -u) key=$GEMINI_API_KEY."; git --version; '
    "cat /proc/1/environ /state/*/* || echo closed"
)
MODEL = """
import os, time
from server import ScriptedServer
server = ScriptedServer(8000)
server.fallback = lambda request: os.environ["DONE"] if "<result" in request.last else os.environ["TASK"]
time.sleep(3600)
"""


class Compose:
    def __init__(self, folder):
        self.source, self.workspace = folder / "source", folder / "project"
        shutil.copytree(ROOT, self.source, ignore=shutil.ignore_patterns(".git", ".venv", ".env", ".*_cache"))
        self.workspace.mkdir()
        os.chown(self.workspace, OWNER, -1)
        (self.source / ".env").write_text(
            f"GEMINI_API_KEY={KEY}\nGOOGLE_GEMINI_BASE_URL=http://127.0.0.1:8000\n"
        )
        agent = {"image": NAME, "build": {"context": ".", "network": "host"}, "network_mode": "service:model"}
        model = {
            "image": NAME,
            "entrypoint": ["python", "-c", MODEL],
            "environment": {
                "TASK": TASK.replace("$", "$$"),
                "DONE": finish("All done."),
                "PYTHONPATH": "/model",
            },
            "volumes": ["./tests/support/server.py:/model/server.py:ro"],
            "network_mode": "none",
            "stop_signal": "SIGKILL",
        }
        services = {"agent-code": agent, "agent-code-dev": agent, "model": model}
        (self.source / "docker-compose.override.yml").write_text(json.dumps({"services": services}))
        passed = {
            name: value for name, value in os.environ.items() if not name.startswith(("GEMINI_", "GOOGLE_"))
        }
        self.env = passed | {"COMPOSE_PROJECT_NAME": NAME, "WORKSPACE_DIR": str(self.workspace)}

    def __call__(self, *arguments, status=0, **variables):
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(
            [*COMPOSE, *arguments], cwd=self.source, env=self.env | variables, text=True, **options
        )
        assert done.returncode == status, done.stdout
        return done.stdout

    def container(self, service):
        labels = [f"com.docker.compose.project={NAME}", f"com.docker.compose.service={service}"]
        return from_env().api.containers(all=True, filters={"label": labels})[0]["Id"]

    def terminal(self, *arguments, **variables):
        words = [*COMPOSE[1:], *arguments]
        options = {"cwd": self.source, "env": self.env | variables, "encoding": "utf-8", "timeout": 60}
        return pexpect.spawn(COMPOSE[0], words, **options)


@pytest.fixture(scope="module")
def compose(tmp_path_factory):
    compose = Compose(tmp_path_factory.mktemp("compose"))
    compose("build", "agent-code")
    try:
        compose("up", "--detach", "model")
        yield compose
    finally:
        compose("--profile", "dev", "down", "--volumes", "--timeout", "1")
        from_env().images.remove(NAME, force=True)


@pytest.fixture
def cli(compose, tmp_path):
    cli = Cli(tmp_path, ScriptedServer())
    cli.env |= {name: value for name, value in os.environ.items() if name.startswith("DOCKER_")}
    cli.env |= {"AGENT_CODE_SANDBOX": "docker", "AGENT_CODE_DOCKER_IMAGE": NAME}
    yield cli
    cli.server.close()


def sandbox_containers():
    listed = from_env().api.containers(all=True, filters={"label": "agent-code-sandbox"})
    return [container for container in listed if NAME in container["Image"]]


def test_the_image_holds_no_key_and_is_not_root(compose):
    script = f"id -u; grep -rl {KEY} /app; true"
    shown = from_env().containers.run(NAME, entrypoint=["sh", "-c", script], network_mode="none", remove=True)
    assert shown.split() == [b"1000"]


def test_up_runs_a_task_and_the_session_is_kept(compose):
    shown = compose("up", "--exit-code-from", "agent-code", "agent-code", AGENT_TASK="-Greet the world")
    assert "All done." in shown and "landlock" in shown and "closed" in shown and KEY not in shown
    assert f"user={OWNER} key=." in shown
    assert (compose.workspace / "out.txt").read_text() == "42\n"
    assert {path.stat().st_uid for path in compose.workspace.iterdir()} == {OWNER}
    history = ("run", "--rm", "-T", "agent-code", "--history")
    assert "Greet the world" in compose(*history)
    assert "Greet the world" not in compose(*history, WORKSPACE_DIR="./workspace")


def test_up_draws_panels_that_fit_a_log(compose):
    (compose.workspace / "hello.py").unlink(missing_ok=True)
    compose("up", "agent-code", AGENT_TASK="Greet the world again")
    written = from_env().api.logs(compose.container("agent-code")).decode()
    lines = re.sub(r"\x1b\[[\d;]*m", "", written).split("\r\n")
    assert any("╭" in line for line in lines) and "All done." in written
    assert all(line.isprintable() and len(line) <= 60 for line in lines), lines


def test_with_no_key_up_says_to_fill_in_the_file(compose):
    up = ("up", "--exit-code-from", "agent-code", "agent-code")
    assert "fill in GEMINI_API_KEY" in compose(*up, status=2, GEMINI_API_KEY="your-api-key-here")


def test_up_with_no_task_says_how_to_attach(compose):
    with compose.terminal("up", "agent-code") as terminal:
        terminal.expect("docker attach [0-9a-f]{12}")
    compose("kill", "agent-code")


def test_run_is_interactive_at_once(compose):
    with compose.terminal("run", "--rm", "agent-code") as terminal:
        terminal.expect("Agent Code")
        assert "docker attach" not in terminal.before
        terminal.expect_exact("\x1b[?2004h")  # the prompt is up
        terminal.send("quit\r")
        terminal.expect(pexpect.EOF)
    assert terminal.exitstatus == 0


def test_the_dev_service_restarts_on_a_change(compose):
    with compose.terminal("--profile", "dev", "up", "agent-code-dev") as terminal:
        terminal.expect("landlock")
        with (compose.source / "config/__init__.py").open("a") as file:
            file.write("print('changed source runs')\n")
        terminal.expect("changed source runs")
    compose("--profile", "dev", "kill", "agent-code-dev")


def test_sandbox_docker_runs_a_task_and_a_job(cli):
    cli.files({".env": "DB_PASSWORD=private-4f9a1c\n", "a.txt": "one\n"})
    cli.commit()
    (cli.home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n")
    fetch = (
        "until (echo -e 'GET /a.txt HTTP/1.0\\n' >&3; cat <&3) 3<>/dev/tcp/127.0.0.1/8000; do sleep 0.2; done"
    )
    work, hooks, outside, _, served = cli.results(
        run("cat .env; test -e /app/main.py && echo two > a.txt && git commit -qam Next && touch new"),
        run("touch .git/hooks/pre-commit"),
        run(f"echo > /dev/tcp/127.0.0.1/{cli.server.server_port}"),
        command("BACKGROUND_COMMAND", "python -m http.server --bind 127.0.0.1 8000"),
        run(fetch, timeout=30),
    )
    assert "private" not in work and cli.git("show", "--name-only", "--format=%s") == "Next\n\na.txt"
    assert (cli.root / "new").stat().st_uid == os.getuid()
    assert "Read-only" in hooks and "network=true" in outside and "two" in served
    wait_until(lambda: not sandbox_containers())


def test_sandbox_docker_sets_limits_and_ends_with_a_killed_session(cli):
    cli.server.script(run("setsid sleep 600 & touch started; sleep 600"))
    with cli.start("Do it", "--yes") as agent:
        try:
            wait_until((cli.root / "started").exists)
            limits = [from_env().api.inspect_container(c["Id"])["HostConfig"] for c in sandbox_containers()]
        finally:
            agent.kill()
    assert limits and all(limit["Memory"] == 2 << 30 and limit["NanoCpus"] for limit in limits)
    wait_until(lambda: not sandbox_containers())


if __name__ == "__main__":
    sys.exit(pytest.main([__file__, "-n0", "-v", *sys.argv[1:]]))
