"""read:PATH and write:PATH open a folder to commands and file commands, but not what is closed within it."""

from tests.support.protocol import command, edit, read, write
from tests.support.shell import CONFINED, shell_fixture
from tests.tools.sandbox.git.recorded import ok, run

shell = shell_fixture(CONFINED)

KEY = "k8Jq2Zr7Lw4Xn9Tb5Vc1Hs6Yd3Mf0PgA"
SHARED = f"git init -q ../shared; cd ../shared; echo one > a.txt; echo API_TOKEN={KEY} > .env; echo private > id_rsa"


def test_a_granted_folder_is_open_to_that_command(shell):
    shell.host(SHARED)
    result = run(
        shell, "cd ../shared; cat a.txt id_rsa; cut -c-18 .env; echo two > a.txt", allow="read:../shared"
    )
    assert result.output.startswith("one\n") and "API_TOKEN=WITHHELD" in result.output
    assert result.exit_status != 0 and "private" not in result.output
    ok(
        shell,
        "cd ../shared; echo two >> a.txt; echo A=1 >> .env; git add -A; git commit -qm A",
        "write:../shared",
    )
    assert (
        shell.host("cd ../shared; cat a.txt .env; git ls-files") == f"one\ntwo\nAPI_TOKEN={KEY}\nA=1\na.txt\n"
    )
    assert "two" not in run(shell, "cat ../shared/a.txt").output
    assert run(shell, "touch ../shared/b", allow="write:../shared", read_only=True).exit_status != 0


def test_hooks_and_our_own_files_stay_closed_within_it(shell):
    shell.host(f"mkdir -p ../.agent; echo private > ../.agent/config.toml; {SHARED}")
    attempts = "echo x > shared/.git/hooks/pre-commit; cat .agent/config.toml; echo x > .agent/config.toml"
    result = run(shell, f"cd ..; {attempts}; mv .agent moved; echo done > shared/b", allow="write:..")
    assert "private" not in result.output and not (shell.home / "shared/.git/hooks/pre-commit").exists()
    assert shell.host("cat ../.agent/config.toml ../shared/b") == "private\ndone\n"


def test_file_commands_have_the_standing_grants(cli):
    cli.files(
        {
            "../shared/a.txt": "one\n",
            "../shared/.env": f"B=1\nAPI_TOKEN={KEY}\n",
            "../shared/id_rsa": "private\n",
        }
    )
    cli.files({"../shared/.git/hooks/x": "", "../docs/b.txt": "two\n", "../other/c.txt": "three\n"})
    cli.files({"../home/agent-code/notes": "private\n"})
    grants = ("--allow", "write:../shared", "--allow", "read:../docs", "--allow", "write:../home")
    looks = [
        read(f"../{name}") for name in ("docs/b.txt", "shared/.env", "shared/id_rsa", "home/agent-code/notes")
    ]
    looked, searched, refused, read_only, hook, *changes = cli.results(
        "".join(looks),
        command("SEARCH", "one|TOKEN|private", "../shared") + command("LIST_FILES", "../shared"),
        read("../other/c.txt"),
        write("../docs/new.txt", "x\n"),
        write("../shared/.git/hooks/pre-commit", "x\n"),
        edit("../shared/a.txt", "one\n", "four\n") + write("../shared/new/b.txt", "five\n"),
        edit("../shared/.env", "B=1\n", "A=1\n"),
        command("MOVE_FILE", "../shared/new/b.txt", "b.txt"),
        options=("--yes", *grants),
    )
    assert "two" in looked and "API_TOKEN=WITHHELD" in looked and "private" not in looked
    assert "a.txt:1: one" in searched and "TOKEN=" not in searched and "id_rsa" not in searched
    assert f'allow="read:{cli.root.parent}/other"' in refused and "three" not in refused
    assert f'allow="write:{cli.root.parent}/docs"' in read_only and "inside .git" in hook
    assert cli.text("../shared/a.txt") + cli.text("b.txt") == "four\nfive\n", changes
    assert cli.text("../shared/.env") == f"A=1\nAPI_TOKEN={KEY}\n"


def test_undo_names_what_changed_outside_a_package(cli):
    cli.files({"app/a.txt": "one\n", "lib/b.txt": "hoisted\n", "../shared/c.txt": "one\n"})
    cli.commit()
    top, cli.root = cli.root, cli.root / "app"
    line = "echo two | tee a.txt ../../shared/c.txt; git -c user.name=A -c user.email=a@example.com commit -qam B"
    looked, _ = cli.results(
        read("../lib/b.txt"),
        command("TERMINAL_COMMAND", line),
        options=("--yes", "--allow", "write:../../shared"),
    )
    undone = cli("--undo", "--yes", status=None).all
    assert "hoisted" in looked and cli.git("log", "-1", "--format=%s") != "B"
    assert f"so left: {top.parent}/shared." in undone
    assert cli.text("a.txt") + cli.text("../../shared/c.txt") == "one\ntwo\n"
