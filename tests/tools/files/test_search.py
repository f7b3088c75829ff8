"""What SEARCH finds, what it says it passed over, and with which builds of git."""

import os
import shutil

import pytest

from config import limits
from config.settings import Settings
from tests.support.protocol import command, run
from tools.base.errors import ToolError
from tools.files.search import Search
from tools.workspace.gate import Workspace
from tools.workspace.project_files import ProjectFiles

# Shell lines that go before the real git, to make it act as another build does.
BUILDS = {
    "installed": "",
    "without Perl patterns": """case "$*" in *grep*\\ -P*)
        echo 'fatal: cannot use Perl-compatible regexes when not compiled with USE_LIBPCRE' >&2; exit 128;;
    esac""",
    "2.34": """[ -n "$(printf %s "$*" | LC_ALL=C tr -d '\\0-\\177')" ] || export LC_ALL=C""",
}


def search(*arguments):
    return command("SEARCH", *arguments)


def names_in(result):
    return sorted(line.partition(":")[0] for line in result.splitlines() if ":1: " in line)


def use_git(cli, build):
    wrapper = cli.home / "bin/git"
    wrapper.parent.mkdir()
    wrapper.write_text(
        f'#!/bin/sh\nPATH="{os.defpath}"\n{BUILDS[build]}\nexec "{shutil.which("git")}" "$@"\n'
    )
    wrapper.chmod(0o755)
    cli.env["PATH"] = f"{wrapper.parent}:{cli.env['PATH']}"


@pytest.fixture
def open_search(cli, monkeypatch):
    """The tool itself, for what a command cannot set up: a short time limit, or a wider gate."""
    opened = []

    def open_one(gate=Workspace):
        for name, value in cli.env.items():
            monkeypatch.setenv(name, value)
        workspace = gate(cli.root, Settings(config_dir=cli.state, state_dir=cli.state))
        opened.append(Search(ProjectFiles(workspace)))
        return opened[-1]

    yield open_one
    for one in opened:
        one.close()


def test_a_file_is_searched_or_named_as_passed_over(cli):
    cli.files({"nul.js": "a = '\0'\nhit(a)\n", "late.py": b"\0" * 99, "src/a.py": "hit\n"})
    cli.files({f"images/{n}.png": b"\0\1\2" * 99 + b"hit" for n in range(9)})
    cli.files({".gitignore": "built/\n", "built/b.py": "hit\n"})
    (cli.home / "away").mkdir()
    (cli.home / "away/c.py").write_text("hit\n")
    for name, target in {"twin": "src", "lib": "built", "out": cli.home / "away"}.items():
        (cli.root / name).symlink_to(target)
    everywhere, by_glob, by_name, _, after = cli.results(
        search("hit"),
        search("hit", "*.py"),
        search("hit", "lib/*.py"),
        run("echo hit > late.py"),
        search("hit"),
    )
    assert "nul.js:2: hit(a)" in everywhere and 'info="2 matches"' in everywhere
    assert "[Binary, not searched: late.py and 9 more]" in everywhere
    for result in (everywhere, by_glob):
        assert names_in(result) == ["src/a.py"] and "[Links, not followed unless named: lib, out]" in result
    assert names_in(by_name) == ["built/b.py"] and names_in(after) == ["late.py", "src/a.py"]


def test_globs_reach_installed_packages_and_folders_with_odd_names(cli):
    module, script = ".venv/lib/python3.11/site-packages/p/m.py", "node_modules/p/lib/i.js"
    cli.files(dict.fromkeys([module, script, "app/[id]/page.tsx", "app/i/page.tsx", "a.py"], "hit\n"))
    cli.files({".venv/pyvenv.cfg": "", ".venv/.gitignore": "*", ".venv/only.txt": "rare\n"})
    cli.files({"node_modules/p/.env": "hit\n"})
    cli.files({"api/pyvenv.cfg": "", "api/lib/installed.py": "hit\n", "api/app/own.py": "hit\n"})
    cases = {
        ".venv/**/*.py": [module],
        ".venv/lib/python*/site-packages/p": [module],
        "node_modules/p/**": [script],
        "{.venv,node_modules}/**/*.{py,js}": [module, script],
        "app/[id]/*.tsx": ["app/[id]/page.tsx"],
        "**/*.py": ["a.py", "api/app/own.py"],
    }
    nowhere, *results = cli.results(search("rare"), *(search("hit", glob) for glob in cases))
    assert dict(zip(cases, map(names_in, results), strict=True)) == cases
    assert "No matches.\n[Ignored files and dependency folders are searched only when named" in nowhere


@pytest.mark.parametrize("build", BUILDS)
def test_text_is_found_however_it_was_saved_and_git_was_built(cli, build):
    use_git(cli, build)
    text = "name = café\r\nLe garçon était déjà à l'école, près de la forêt.\r\n"
    saved = {
        f"{name}.txt": text.encode(name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-32", "latin-1")
    }
    cli.files(saved | {"regex.py": "open('ran', 'w')"})
    patterns = ["name", "^name = caf", "x^|^name", "café$", "[^x]ame|é$", r"t\.$", "(?i)CAFÉ", "caf.$"]
    patterns += [r"(?<=gar)\p{L}on", r"[[:lower:]]\Q.\E(?!x)"]
    malformed, *results = cli.results(search("a("), *map(search, patterns))
    for pattern, result in zip(patterns, results, strict=True):
        assert 'info="5 matches"' in result and all(f"{name}:" in result for name in saved), pattern
    assert "'a(': missing" in malformed and not list(cli.root.parent.rglob("ran"))


@pytest.mark.parametrize("build", ["installed", "without Perl patterns"])
def test_a_pattern_that_would_run_for_hours_is_stopped(cli, open_search, monkeypatch, build):
    use_git(cli, build)
    cli.files({"a.txt": ("a" * 300 + "!b\n") * 50_000})
    monkeypatch.setattr(limits, "SEARCH_SECONDS", 0.3)
    with pytest.raises(ToolError, match=r"stopped after 0\.3 s"):
        open_search().search(r"(a*)(a*)\2\1\d", ".")


def test_context_is_merged_masked_and_bounded(cli, open_search):
    cli.files(
        {"a.txt": "one\nhit\nthree\nhit\nfive\nsix\nseven\nhit\n", "b.txt": "x\nhit\n".encode("utf-16")}
    )
    cli.files({".env": "API_KEY=k3y-0f-the-h0use", "c.txt": "mark\nk3y-0f-the-h0use\n" + "x" * 9000})
    cli.files({"many.txt": ("often\n" + "-\n" * 50) * 50})
    tool = open_search()
    assert tool.search("hit", ".", context=1)[0].splitlines() == [
        *("a.txt", "1- one", "2: hit", "3- three", "4: hit", "5- five", "--"),
        *("7- seven", "8: hit", "b.txt", "1- x", "2: hit"),
    ]
    masked = tool.search("mark", ".", context=2)[0]
    assert "\n2- [masked:API_KEY]" in masked and len(masked) < 300
    assert "[7 of 50 matches shown" in tool.search("often", ".", context=20)[0]
    with pytest.raises(ToolError, match="from 0 to 20"):
        tool.search("hit", ".", context=21)


def test_what_the_gate_lets_through_outside_the_project_is_searched(cli, open_search):
    shared = cli.root.parent.resolve() / "shared"
    cli.files({f"../shared/{name}": "before\nhit\n" for name in ("a.log", "in/b.py", "closed.py", "x.tmp")})
    cli.files({"../shared/.gitignore": "*.tmp", "../shared/wide.py": "\nhit\n".encode("utf-16")})

    class WiderGate(Workspace):
        def resolve(self, path, **options):
            if path.startswith(str(shared)) and "closed" not in path:
                return shared / path
            return super().resolve(path, **options)

    tool = open_search(WiderGate)
    log, *sources = (f"{shared}/{name}:2: hit" for name in ("a.log", "in/b.py", "wide.py"))
    assert tool.search("hit", f"{shared}/a.log", context=1)[0] == f"{shared}/a.log\n1- before\n2: hit"
    assert tool.search("hit", str(shared))[0].splitlines() == [log, *sources]
    assert tool.search("hit", f"{shared}/**/*.py")[0].splitlines() == sources
    with pytest.raises(ToolError, match="outside"):
        open_search().search("hit", str(shared))
