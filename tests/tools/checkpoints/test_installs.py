"""A new folder of dependencies is filled without waiting for the recorder, and undone as exactly as any other."""

import threading

from tests.support.cli import wait_until
from tests.support.protocol import run
from tests.support.trees import snapshot
from tests.support.undo import agent_fixture, cli_fixture
from tools.checkpoints.recording import recovery
from tools.checkpoints.recording.filling import Filling
from tools.checkpoints.recording.recorder import ChangeRecorder

agent = agent_fixture("recorded")
cli = cli_fixture("recorded")

INSTALL = "mkdir -p node_modules/a/b; echo 1 | tee node_modules/a/{1,2,b/3}"


def test_old_files_that_are_reached_through_the_new_folder_come_back(agent):
    agent.host("mkdir src lib; echo old | tee one two three src/a lib/a")
    before = snapshot(agent.root)
    (result,) = agent.turn(
        f"set -e; {INSTALL}; cd node_modules; ln -s ../one s; ln ../two h; echo new | tee s h a/../../three; "
        "mkdir c; rmdir c; ln -s ../src c; echo new | tee c/a c/b; "
        "mkdir d; mv -T ../lib d; echo new | tee d/a d/b; mv a e; touch e/4"
    )
    assert result.status == "ok" and agent.host("cat one two three src/a") == "new\n" * 4
    agent.undo()
    assert snapshot(agent.root) == before


def test_only_the_first_folder_waits_and_what_another_saves_there_stays(agent, monkeypatch):
    heard, before = [], ChangeRecorder.before
    monkeypatch.setattr(ChangeRecorder, "before", lambda self, call: heard.append(call) or before(self, call))

    def save():
        wait_until((agent.root / "node_modules/a/b/3").exists)
        (agent.root / "node_modules/a/mine").write_text("mine")

    saving = threading.Thread(target=save)
    saving.start()
    agent.turn(f"{INSTALL}; until [ -e node_modules/a/mine ]; do sleep 0.01; done")
    saving.join()
    assert [call.path for call in heard] == ["node_modules"]
    agent.undo()
    assert agent.host("find node_modules -type f") == "node_modules/a/mine\n"


def test_a_line_that_only_installs_is_not_paused_at_a_mkdir(agent, monkeypatch):
    heard, before = [], ChangeRecorder.before
    monkeypatch.setattr(ChangeRecorder, "before", lambda self, call: heard.append(call) or before(self, call))
    agent.host(f"echo '{INSTALL}' > npm; sed -i '1i#!/bin/bash' npm; chmod +x npm")
    agent.turn("./npm ci 2>&1 | tail -1")
    assert [(call.kind, call.path) for call in heard] == [("write", "node_modules/a/1")]
    agent.undo()
    heard.clear()
    agent.turn("./npm ci && mkdir empty")
    assert [call.path for call in heard] == ["node_modules", "empty"]
    agent.undo()
    assert agent.host("ls") == "npm\n"


def test_a_crash_loses_no_path_that_was_not_yet_in_the_journal(agent, monkeypatch):
    monkeypatch.setattr(Filling, "collect", lambda *_: None)
    monkeypatch.setattr("tools.checkpoints.journal.Journal.remove", lambda journal: journal.close())
    agent.turn(INSTALL)
    (path,) = agent.store.folder.glob("journals/*.jsonl")
    assert "a/b" not in path.read_text()
    found = recovery.recover(agent.store, recovery.Journal(path))
    assert {change.path for change in found.changes} == set(agent.host("find node_modules").split())


def test_a_crash_does_not_take_an_old_folder_within_the_new_one_for_new(cli):
    cli.files({"src/a": "old"})
    before = snapshot(cli.root)
    cli.server.script(
        run(f"{INSTALL}; mv src node_modules/a; > b; mkdir node_modules/c; > node_modules/c/z; sleep 60")
    )
    with cli.start("Go", "--yes") as process:
        wait_until((cli.root / "node_modules/c/z").exists)
        process.kill()
    cli("--undo")
    assert snapshot(cli.root) == before
