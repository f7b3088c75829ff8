"""Undo gives back the agent's changes byte for byte, and touches nobody else's: random real commands, both ways."""

import contextlib
import itertools
import subprocess
import sys

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from core.protocol.signatures import Command
from tests.support.cli import ROOT, RUNS_ALL
from tests.support.trees import snapshot
from tests.support.undo import AS_PLAIN_USER, IS_ROOT, agent_fixture

agent = agent_fixture()
recorded = agent_fixture("recorded")

START = """
mkdir -p d/e ignored theirs; echo ignored/ > .gitignore
for f in a b d/a d/e/f ignored/x; do echo "1 $f" > $f; done
head -c 1100000 /dev/zero | tr '\\0' 1 > d/big; ln -s d link; ln -s d/a alias; ln b twin
"""
AGAIN = """
find . -mindepth 1 -maxdepth 1 ! -name .git -exec rm -rf {} +
cp -a ../start/* ../start/.gitignore .; cp ../start/.git/index .git; touch theirs/log
"""
NAMES = [
    "a",
    "b",
    "c",
    "d",
    "d/a",
    "d/big",
    "d/e",
    "d/e/f",
    "n",
    "n/a",
    "link/a",
    "link/e",
    "alias",
    "ignored",
]
VISIBLE = [
    "echo {2} > {0}",
    "echo {2} >> {0}",
    "rm -rf {0}",
    "mv {0} {1}",
    "mv -T {0} {1}",
    "mkdir -p {0}",
    "ln -sf {1} {0}",
    "chmod 7{2}0 {0}",
    "cp -r {0} {1}",
    "truncate -s {2} {0}",
    "sed -i s/1/{2}/ {0}",
    "gzip -k {0}",
    "cp -a {0} {1}; rm -r {0}; ln -sr {1} {0}",
    "mv {0} {1}; ln -sr {1} {0}",
]
# What these change cannot be read from the line, so only recording can tell it from another's work.
HIDDEN = [
    "ln -f {1} {0}",
    "tar cf - {0} | tar xf - -C {1}",
    "git checkout -q -- {0}",
    "git mv -k {0} {1}",
    "git clean -qfdx -e theirs {0}",
    "python -Sc \"import sqlite3; c = sqlite3.connect('{0}'); c.execute('create table t{2} (a)'); c.commit()\"",
    "python -Sc \"import os; f = os.open('{0}', os.O_RDWR); os.rename('{0}', '{1}'); os.write(f, b'{2}')\"",
    "python -Sc \"import ctypes; ctypes.CDLL(None).renameat2(-100, b'{0}', -100, b'{1}', 2)\"",
]
OTHER = "while :; do n=$((n + 1)); echo $n > theirs/$n; echo $n >> theirs/log; sleep 0.01; done"

names = st.sampled_from(NAMES)
file_commands = st.one_of(
    names.map(lambda path: Command("WRITE_FILE", {"path": path, "content": "1 written\n"})),
    names.map(lambda path: Command("EDIT_FILE", {"path": path, "old": "1 ", "new": "one "})),
    names.map(lambda path: Command("DELETE_FILE", {"path": path})),
)


def turns(forms):
    command = st.builds(str.format, st.sampled_from(forms), names, names, st.integers(0, 7))
    line = st.lists(command, min_size=1, max_size=6).map("; ".join)
    return st.lists(st.one_of(line, line, file_commands), min_size=1, max_size=3)


def ours(agent):
    return {
        path: entry
        for path, entry in snapshot(agent.root).items()
        if not path.startswith((".git/", "theirs"))
    }


@contextlib.contextmanager
def another_editing(agent):
    """Checks afterwards that every line which the other process wrote is still there."""
    with subprocess.Popen(["sh", "-c", OTHER], cwd=agent.root) as other:
        try:
            yield
        finally:
            other.kill()
    numbers = (agent.root / "theirs/log").read_text().split()
    assert numbers == [str(n) for n in range(1, len(numbers) + 1)]
    assert all((agent.root / "theirs" / n).read_text() == f"{n}\n" for n in numbers)


def test_undo_gives_the_earlier_tree_and_redo_the_later(agent):
    agent.host(
        f"{START}git init -q; git add -A; git -c maintenance.auto=0 commit -qm Start; cp -a . ../start"
    )
    changed = itertools.count()

    @settings(max_examples=30)
    @given(turns(VISIBLE + HIDDEN if agent.records else VISIBLE))
    @example(["mkdir n; mv d n/d; echo 2 > n/d/a; rm n/d/e/f; mv n d; mv d/d/big a", "echo 2 >> a; rm -r d"])
    @example(["echo 2 >> b; rm twin; ln a c; echo 2 >> c; chmod 700 d/big; rm d/big"])
    @example(["cp -a d n; rm -r d; ln -s n d"])
    def check(steps):
        agent.host(AGAIN)
        if not agent.records:  # once a hard link is gone, comparing cannot tell who wrote through it
            agent.host("rm twin")
        before = ours(agent)
        with another_editing(agent):
            agent.turn(*steps)
            after = ours(agent)
            if after != before:
                next(changed)
                agent.undo()
                assert ours(agent) == before, agent.notices().splitlines()[-4:]
                agent.redo()
                assert ours(agent) == after, agent.notices().splitlines()[-4:]

    check()
    assert next(changed) >= 15, "the commands were refused"


def test_so_it_is_with_an_install_whose_folders_are_known_by_their_age(recorded):
    agent = recorded
    agent.host(
        f"{START}printf '#!/bin/sh\\neval \"$2\"' > pip; chmod +x pip; git init -q; git add -A; cp -a . ../start"
    )
    packages = [
        "node_modules",
        "node_modules/p",
        "node_modules/p/q",
        "node_modules/p/q/a",
        "n/site-packages/p",
    ]
    paths = st.sampled_from(["a", "d", "d/e", "n", "n/a", "link/a", *packages])
    # An empty folder that an install makes in an old one stays, so each of these has a file.
    forms = [form for form in VISIBLE if "mkdir" not in form and "cp" not in form] + ["ln -f {1} {0}"]
    forms += ["mkdir -p {0}/new/empty/too && echo {2} > {0}/new/a"] * 8
    command = st.builds(str.format, st.sampled_from(forms), paths, paths, st.integers(0, 7))

    @settings(max_examples=25)
    @given(st.lists(st.lists(command, min_size=2, max_size=8).map("; ".join), min_size=1, max_size=2))
    @example(["mkdir -p node_modules/p/q/r; : > node_modules/p/a; mv node_modules/p c; rm c/a"])
    @example(["mkdir -p node_modules/p/q; : > node_modules/p/q/a", "rm -r node_modules/p"])
    @example(["mv d n; mkdir -p d/e; : > d/e/f; mkdir t; rmdir t"])
    def check(lines):
        agent.host(AGAIN)
        before = ours(agent)
        with another_editing(agent):
            agent.turn(*(f"./pip install '{line}'" for line in lines))
            after = ours(agent)
            if after != before:
                agent.undo()
                assert ours(agent) == before, agent.notices().splitlines()[-4:]
                agent.redo()
                assert ours(agent) == after, agent.notices().splitlines()[-4:]

    check()


def test_each_file_command_is_undone(agent):
    agent.host(START)
    before = ours(agent)
    results = agent.turn(
        Command("WRITE_FILE", {"path": "new/deep/n", "content": "new\n"}),
        Command("EDIT_FILE", {"path": "b", "old": "1", "new": "2"}),
        Command("EDIT_FILE", {"path": "ignored/x", "old": "1", "new": "2"}),
        Command("MOVE_FILE", {"source": "d/e", "target": "new/moved/e"}),
        Command("DELETE_FILE", {"path": "d"}),
    )
    assert [result.status for result in results] == ["ok"] * 5
    assert [change.moved_from for change in agent.changes() if change.moved_from] == ["d/e"]
    assert agent.host("cat new/deep/n twin ignored/x; ls -d d || :") == "new\n2 b\n2 ignored/x\n"
    assert agent.undo() and ours(agent) == before


@pytest.mark.skipif(not IS_ROOT, reason="they ran as a plain user already")
def test_the_same_holds_for_a_plain_user(tmp_path):
    tests = ["tests/tools/checkpoints/test_keeping.py"]
    if RUNS_ALL:
        tests.append("tests/tools/checkpoints/test_checkpoints.py")
    options = ["-n0", "-q", "-p", "no:cacheprovider", f"--basetemp={tmp_path}/base"]
    result = subprocess.run(
        [*AS_PLAIN_USER, sys.executable, "-m", "pytest", *options, *tests],
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0 and " passed" in result.stdout, result.stdout + result.stderr
