"""What undo and redo do to git's own state, judged by git."""

import shutil

import pytest

from tests.support.protocol import run
from tests.support.trees import snapshot
from tests.support.undo import cli_fixture
from tests.tools.checkpoints.restoring.chat import chatting

cli = cli_fixture()
recorded = cli_fixture("recorded")


def make_repository(cli):
    """On `topic`, which conflicts with `main`; with a stash, a tag and a submodule, and all refs packed."""
    cli.files({"a": "base\n", "b": "b\n", "dir/c": "c\n", "lib/x": "x\n"})
    for words in ("init -q -b main", "add x", "commit -qm Lib"):
        cli.git("-C", "lib", *words.split())
    cli.git("init", "-q", "-b", "main", "--template=")
    for words in ("config user.name T", "config user.email t@example.com", "submodule -q add ./lib lib"):
        cli.git(*words.split())
    for words in (
        "submodule -q absorbgitdirs",
        "add -A",
        "commit -qm Start",
        "tag -am One v1",
        "branch topic",
    ):
        cli.git(*words.split())
    for branch in ("main", "topic"):
        cli.git("checkout", "-q", branch)
        cli.files({"a": f"{branch}\n"})
        cli.git("commit", "-qam", branch)
    cli.files({"b": "stashed\n"})
    cli.git("stash", "-q")
    cli.git("pack-refs", "--all")


def state(cli):
    """All that git shows, and the files. Like a user's editor, this refreshes the index."""
    refs = [line for line in cli.git("for-each-ref").splitlines() if "refs/undone/" not in line]
    assert cli.git("fsck", "--no-dangling") == ""
    files = {path: entry for path, entry in snapshot(cli.root).items() if not path.startswith(".git/")}
    return (
        cli.git("status"),
        cli.git("ls-files", "-s"),
        cli.git("stash", "list", "--format=%H %gs"),
        refs,
        files,
    )


def test_git_returns_with_the_files_and_redo_is_sound(cli):
    make_repository(cli)
    before = state(cli)
    with chatting(cli) as chat:
        for line in (
            "git stash pop",
            "git stash drop",
            "echo new > b; git stash",
            "git mv dir moved; git mv b renamed",
            "git rebase main; test -d .git/rebase-merge",
            "git merge main; test -f .git/MERGE_HEAD",
            "git checkout main",
            "git checkout -b feature/x; echo new > b; git commit -am New",
            "git reset --hard HEAD~",
            "git worktree add elsewhere",
            "git branch -D main; git tag -d v1; git gc -q --prune=now",
        ):
            chat.shell(line)
            after = state(cli)
            assert chat.say("/undo").startswith("Undid") and state(cli) == before != after, line
            assert chat.say("/redo").startswith("Redid") and state(cli) == after, line
            assert chat.say("/undo").startswith("Undid") and state(cli) == before, line

        for line in (
            "rm -rf .git/modules/lib",
            "rm -rf .git",
            "rm -rf .git; git init -q",
            "rm -rf .git/objects/*",
        ):
            chat.turn(run(line))  # the sandbox keeps hooks and settings, so rm may fail
            assert chat.say("/undo").startswith("Undid") and state(cli) == before, line

        chat.shell("git clone -q . copy")
        assert chat.say("/undo").startswith("Undid") and state(cli) == before


def test_no_commit_is_lost_and_later_work_stays(cli):
    make_repository(cli)
    start = cli.git("rev-parse", "HEAD")
    with chatting(cli, status=1) as chat:
        chat.shell("echo new > b", text="Edit")
        chat.shell("git commit -qam New", text="Commit")
        made = cli.git("rev-parse", "HEAD")
        chat.shell("touch -d yesterday a; git status", text="Look")
        shown = chat.say("/diff")
        assert '"Commit"' in shown and f"topic moved from {start[:8]} to {made[:8]}" in shown
        assert 'Undid "Commit"' in chat.say("/undo")
        assert cli.git("rev-parse", "HEAD") == start and cli.git("status", "-s") == "M b"
        assert cli.git("for-each-ref", "--format=%(objectname)", "refs/undone") == made
        chat.say("/redo")
        assert cli.git("rev-parse", "HEAD") == made and cli.git("for-each-ref", "refs/undone") == ""

        cli.files({"mine": "x"})
        cli.git("add", "mine")
        cli.git("commit", "-qm", "Mine")
        mine = cli.git("rev-parse", "HEAD")
        said = chat.say("/undo")
        assert "Undid" not in said and "Later commits stay checked out" in said
        assert 'Undid "Edit"' in chat.say("/undo")
        assert cli.git("rev-parse", "HEAD") == mine and cli.git("status", "-s") == "M b"
        cli.git("checkout", "b")

        chat.shell("git stash drop; git mv dir/c d")
        cli.files({"a": "stashed by the user\n", "staged": "x"})
        cli.git("stash", "push", "-qm", "Mine", "a")
        cli.git("add", "staged")
        cli.files({".git/index.lock": ""})
        assert "index.lock" in chat.say("/undo")
        (cli.root / ".git/index.lock").unlink()
        assert chat.say("/undo").startswith("Undid")
        stashes = cli.git("stash", "list").splitlines()
        assert len(stashes) == 2 and "Mine" in stashes[0] and cli.git("status", "-s") == "A  staged"

        cli.git("commit", "-qm", "Staged")
        chat.shell("git reflog expire --expire=now HEAD")
        assert chat.say("/undo").startswith("Undid") and "commit: Mine" in cli.git("reflog")

        chat.shell("git checkout main")
        cli.git("commit", "-qm", "On main", "--allow-empty")
        assert "Nothing of" in chat.say("/undo") and cli.git("status", "-sb") == "## main"

        shutil.rmtree(cli.root / "dir")
        chat.shell(
            "git init -q dir; git -C dir -c user.name=T -c user.email=t@example.com commit --allow-empty -m One"
        )
        assert "dir/.git stays" in chat.say("/undo") and "One" in cli.git("-C", "dir", "log")
    assert cli.git("fsck", "--no-dangling") == ""


@pytest.mark.parametrize("place", ["package", "linked work tree"])
def test_a_git_folder_outside_the_project_returns_too(recorded, place):
    cli = recorded
    cli.files({"app/a": "one\n", "app/b": "b\n"})
    cli.commit()
    for words in ("config user.name T", "config user.email t@example.com", "branch other"):
        cli.git(*words.split())
    if place == "package":
        cli.root /= "app"
    else:
        cli.git("worktree", "add", "-q", "../linked")
        cli.root = cli.root.with_name("linked")
    a = "a" if place == "package" else "app/a"
    before = state(cli)
    with chatting(cli, status=1) as chat:
        for line in (
            f"git mv {a} moved",
            f"echo two > {a}; git stash",
            f"git checkout -b feature; echo two > {a}; git commit -am Two",
            f"git checkout --detach; echo three > {a}; git commit -am Three",
        ):
            chat.shell(line)
            after = state(cli)
            assert chat.say("/undo").startswith("Undid") and state(cli) == before != after, line
            assert chat.say("/redo").startswith("Redid") and state(cli) == after, line
            assert chat.say("/undo").startswith("Undid") and state(cli) == before, line
        assert {"Two", "Three"} <= set(cli.git("log", "--format=%s", "--glob=refs/undone").split())

        chat.shell(f"git checkout other; echo two > {a}")
        cli.git("commit", "-qam", "Mine")
        assert "later commits stay checked out" in chat.say("/undo")
        assert cli.git("status", "-sb") == "## other" and cli.git("log", "-1", "--format=%s") == "Mine"
