"""The evaluation: its tasks, its checks, and the runner against the scripted server."""

import dataclasses
import json
import re
import signal
import subprocess
import sys
import threading

import pytest

from config.errors import ConfigError
from config.settings import Settings
from evals.check import project, prove_check, run_check
from evals.tasks import load_tasks
from tests.support.cli import ROOT, wait_until
from tests.support.protocol import edit, finish
from tests.support.server import KEY, Reply, quota

TASKS = {task.name: task for task in load_tasks()}
FIX_SUM = edit("series.py", "range(1, n)", "range(1, n + 1)") + finish()
FIX_PORT = edit("server.json", '"port": 8000', '"port": 9090') + finish()
RIGHT_SUM = "def sum_to(n):\n    return n * (n + 1) // 2\n"
TWO_TASKS = ("--only", "inclusive-sum", "json-port")


@pytest.fixture
def settings(tmp_path):
    return Settings(tmp_path / "home", tmp_path / "home")


def start(cli, *arguments):
    command = [sys.executable, "-m", "evals", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen(command, cwd=ROOT, env=cli.env, text=True, **pipes)


def ended(process, status):
    output, _ = process.communicate(timeout=90)
    assert process.returncode == status and "Traceback" not in output, output
    return output


def evaluate(cli, *arguments, status=0):
    return ended(start(cli, *arguments), status)


def columns(output, task):
    return re.search(rf"^{task} +(.*)", output, re.MULTILINE)[1].split()


def check_series(settings, source, **options):
    with project(TASKS["inclusive-sum"]) as root:
        (root / "series.py").write_text(source)
        return run_check(TASKS["inclusive-sum"], root, settings, **options)


@pytest.mark.parametrize("name", TASKS)
def test_a_check_fails_before_and_passes_with_the_solution(name, settings):
    task, settings = TASKS[name], dataclasses.replace(settings, sandbox="off")  # only our own code runs
    with project(task) as root:
        assert not run_check(task, root, settings).passed
    prove_check(task, settings)


def test_a_check_that_rejects_its_own_solution_is_an_error(settings):
    with pytest.raises(ConfigError, match="fails here with its reference solution"):
        prove_check(dataclasses.replace(TASKS["json-port"], solution=[]), settings)


def test_code_that_exits_early_or_hangs_does_not_pass(settings):
    assert not check_series(settings, "raise SystemExit(0)").passed
    hung = check_series(settings, RIGHT_SUM + "import time; time.sleep(60)", timeout=0.3)
    assert not hung.passed and "took over 0.3 seconds" in hung.output


def test_a_check_is_confined(settings, tmp_path):
    outside = tmp_path / "outside.txt"
    outside.write_text("mine")
    source = f"try:\n    open({str(outside)!r}, 'w')\nexcept OSError:\n    pass\n"
    assert check_series(settings, source + RIGHT_SUM).passed
    assert outside.read_text() == "mine"


def test_the_list_needs_no_key_and_is_filtered_by_tag(cli):
    del cli.env["GEMINI_API_KEY"]
    assert len(evaluate(cli, "--list").splitlines()) >= 20
    assert len(evaluate(cli, "--list", "--only", "tiny").splitlines()) == 10
    assert "No task or tag is called 'huge'" in evaluate(cli, "--only", "huge", status=2)


def test_a_reply_that_was_cut_off_counts_as_a_malformed_reply(cli, server):
    server.script(Reply("<code 1>def", finish="MAX_TOKENS"), FIX_SUM)
    assert "Malformed replies: 1 of 2\n" in evaluate(cli, "--only", "inclusive-sum")


def test_the_report_counts_what_happened_and_not_what_was_claimed(cli, server):
    usage = {"promptTokenCount": 1000, "cachedContentTokenCount": 400, "candidatesTokenCount": 50}
    replies = ["<command>[CMD:READ_FILE(</command>", FIX_SUM, finish("The port is 9090 now.")]
    server.script(*(Reply(text, usage=usage) for text in replies))
    output = evaluate(cli, *TWO_TASKS)
    assert columns(output, "inclusive-sum")[:6] == ["yes", "finished", "2", "1", "2,000", "100"]
    assert columns(output, "json-port")[:6] == ["no", "finished", "1", "0", "1,000", "50"]
    assert "Solved: 1 of 2\nMalformed replies: 1 of 3\nRequests: 3\n" in output
    assert "Tokens: 3,000 input (1,200 cached), 150 output" in output
    logs = cli.state.glob("evals/*/*.jsonl")
    cost = sum(json.loads(log.read_text().splitlines()[-1])["usage"]["cost_usd"] for log in logs)
    assert cost > 0 and f"Cost: ${cost:.4f}" in output
    assert not any("5050" in request.everything for request in server.requests), "the check leaked"


def test_a_run_resumes_after_a_spent_quota(cli, server):
    del cli.env["GEMINI_API_KEY"]
    (cli.state / ".env").write_text(f"GEMINI_API_KEY={KEY}")
    server.script(FIX_SUM, quota("GenerateRequestsPerDayPerProjectPerModel-FreeTier", "40s"))
    stopped = evaluate(cli, *TWO_TASKS, status=3)
    assert "Stopped at json-port: the quota is spent" in stopped
    assert "Solved: 1 of 2 (1 not tried yet)" in stopped
    server.script(FIX_PORT)
    assert "Solved: 2 of 2\n" in evaluate(cli, *TWO_TASKS)
    assert len(server.requests) == 3
    assert [path.name for path in sorted(cli.state.iterdir())] == [".env", "evals"]


def test_another_model_or_fresh_runs_a_task_again(cli, server):
    server.script(FIX_PORT, "No.", "No.")
    assert "Solved: 1 of 1" in evaluate(cli, "--only", "json-port")
    other = evaluate(cli, "--only", "json-port", "--model", "gemini-unpriced")
    assert "Solved: 0 of 1" in other and "Cost: unknown" in other
    assert "gemini-unpriced" in server.requests[-1].path
    assert "Solved: 0 of 1" in evaluate(cli, "--only", "json-port", "--fresh")


def test_a_refused_key_scores_nothing(cli):
    cli.env["GEMINI_API_KEY"] = "wrong-key"
    output = evaluate(cli, *TWO_TASKS, status=3)
    assert "the key was refused" in output and "(2 not tried yet)" in output


def test_a_timeout_is_a_result_and_an_interrupt_is_not(cli, server):
    release = threading.Event()
    server.fallback = Reply(["<narration>Thinking", release.wait])
    try:
        process = start(cli, "--only", "json-port")
        wait_until(lambda: server.requests)
        process.send_signal(signal.SIGINT)
        assert "(1 not tried yet)" in ended(process, 130)
        output = evaluate(cli, "--only", "json-port", "--timeout", "1")
        assert columns(output, "json-port")[:2] == ["no", "timeout"]
    finally:
        release.set()
