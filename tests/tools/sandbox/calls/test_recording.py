"""What a recorder is told, for real programs on both Linux back ends."""

import asyncio
import os
import platform
import subprocess

import pytest

from tests.support.cli import wait_until
from tests.support.shell import python, shell_access, shell_fixture
from tests.tools.sandbox.calls.nesting import listener_taken
from tools.sandbox.calls.launch import FilteredProcess

shell = shell_fixture(["bubblewrap", "landlock"])


class Notes:
    needs_mkdir = True

    def __init__(self, decide=lambda call: True):
        self.calls = []
        self.decide = decide

    def before(self, call):
        target = f" {call.target}" if call.kind in ("move", "swap", "link") else ""
        self.calls.append(f"{call.kind} {call.path}{target}")
        return self.decide(call)

    def outside(self, folder):
        pass


def run(shell, command, recorder):
    assert shell.open().records
    access = shell_access(command)
    return shell.wait(shell.terminal.run(access, timeout=60, on_output=lambda text: None, recorder=recorder))


def heard(shell, command):
    notes = Notes()
    result = run(shell, command, notes)
    assert result.exit_status == 0, result
    return list(dict.fromkeys(notes.calls))


def test_each_kind_of_change_is_told_with_its_real_path(shell):
    shell.host("mkdir -p a/b; echo 1 | tee a/b/f a/g; ln -s a/b short; ln -s a/g alias; ln -s a/new dangling")
    cases = {
        "cat a/g; ls -R; echo > /dev/null; echo > $TMPDIR/x; mkdir ~/y; echo > /dev/stderr": [],
        "echo > short/f; echo >> short/../g; echo > dangling": ["write a/b/f", "write a/g", "write a/new"],
        "chmod +x alias .; rm alias": ["mode a/g", "mode .", "remove alias"],
        "cd a/b; mkdir c/; mkfifo ../p; ln -s f l": ["create a/b/c", "create a/p", "create a/b/l"],
        "mkdir -p a/b; ! mkdir a/b && ! ln -s x a/g": [],
        "rm -r a/b/c/ a/p": ["remove a/b/c", "remove a/p"],
        'ln -s "$PWD/a" $TMPDIR/in; ln -s "$PWD/a/g" ~/in; echo > $TMPDIR/in/t; echo > ~/in': [
            "write a/t",
            "write a/g",
        ],
        "ln -s $TMPDIR out; echo > out/z; rm out/z": ["create out"],
        "exec 5< a/g 6< a; echo > /dev/fd/5; echo > /proc/self/fd/6/u; echo > /proc/$$/cwd/v": [
            "write a/g",
            "write a/u",
            "write v",
        ],
        "cd a; mv ../a ../z; echo > w; ln w ../hard": ["move a z", "write z/w", "link z/w hard"],
        "echo > $'\\xff\\n (deleted)'": ["write \udcff\n (deleted)"],
    }
    for command, calls in cases.items():
        assert heard(shell, command) == calls, command
    assert heard(shell, "mv v $TMPDIR/v")[0] == "move v None"
    assert heard(shell, "mv $TMPDIR/v v")[0] == "move None v"


RARE_CALLS = """
import ctypes, os, struct
libc = ctypes.CDLL(None, use_errno=True)
here = os.open("d", os.O_RDONLY)
os.fchmod(os.open("a", os.O_RDONLY), 0o600)
os.truncate("b", 0)
assert libc.renameat2(-100, b"a", here, b"../b", 2) == 0
assert libc.creat(b"c", 0o600) > 0
how = struct.pack("QQQ", os.O_WRONLY | os.O_CREAT, 0o600, 0)
assert libc.syscall(437, here, b"e", how, ctypes.c_size_t(24)) > 0
nameless = os.open(".", os.O_TMPFILE | os.O_WRONLY)
os.ftruncate(nameless, 9)
os.link(f"/proc/self/fd/{nameless}", "f", dst_dir_fd=here, follow_symlinks=True)
libc.prctl(4, 0, 0, 0, 0)
os.unlink("e", dir_fd=here)
assert libc.syscall(425, 1, bytes(120)) == -1 and ctypes.get_errno() == 38  # io_uring
"""


def test_rare_calls_are_told_too(shell):
    shell.host("mkdir d; touch a b")
    told = ["mode a", "write b", "swap a b", "write c", "write d/e", "link None d/f", "remove d/e"]
    assert heard(shell, python(RARE_CALLS)) == told


UNLINK_32 = """
void _start(void) {
    int result;
    __asm__ volatile("int $0x80" : "=a"(result) : "a"(10), "b"("old"));
    __asm__ volatile("int $0x80" : : "a"(1), "b"(result));
}"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the program is for x86")
@pytest.mark.parametrize("shell", ["bubblewrap"], indirect=True)
def test_a_32_bit_program_is_recorded(shell):
    build = ["gcc", "-m32", "-nostdlib", "-static", "-fno-pic", "-xc", "-", "-o", shell.root / "program"]
    subprocess.run(build, input=UNLINK_32, text=True, check=True)
    try:
        shell.host("touch old; ./program; touch old")
    except subprocess.CalledProcessError:
        pytest.skip("this kernel runs no 32-bit programs")
    assert heard(shell, "./program") == ["remove old"]


def test_the_recorder_sees_the_old_file_and_can_refuse(shell):
    shell.host("echo old | tee a b")
    seen = []

    def decide(call):
        seen.append((shell.root / call.path).read_text())
        return call.path == "a"

    result = run(shell, "echo new > a; rm b", Notes(decide))
    assert seen == ["old\n", "old\n"] and "Permission denied" in result.output
    assert shell.host("cat a b") == "new\nold\n"


def test_a_job_is_recorded_apart_from_a_command(shell):
    shell.open()
    notes = Notes()
    job = shell_access("echo ready; until [ -e go ]; do sleep 0.01; done; echo > by-job")
    shell.wait(shell.jobs.start(job, notes))
    assert heard(shell, "echo > go; until [ -e by-job ]; do sleep 0.01; done") == ["write go"]
    assert notes.calls == ["write by-job"]


def test_calls_outside_go_on_while_the_recorder_waits(shell):
    def decide(call):
        (shell.root / "asked").touch()
        wait_until(lambda: list(shell.temp.glob("**/went-on")))
        return True

    command = "echo > a & until [ -e asked ]; do sleep 0.01; done; echo > $TMPDIR/went-on; wait $!"
    assert run(shell, command, Notes(decide)).exit_status == 0


def test_a_paused_call_fails_once_nobody_listens(tmp_path):
    """As when Agent Code is killed."""
    (tmp_path / "old").touch()
    command = ["sh", "-c", "echo ready; read _; while true > probe; do :; done; rm old"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    started = FilteredProcess(lambda: subprocess.Popen(command, cwd=tmp_path, **pipes))
    started.process.stdout.readline()
    started.close()
    assert b"not implemented" in started.process.communicate(timeout=30)[0]
    assert (tmp_path / "old").exists()


def test_no_descriptor_is_left_open(shell):
    counts = []
    for _ in range(2):
        for _ in range(5):
            heard(shell, "echo > a")
        shell.wait(asyncio.sleep(0.1))
        counts.append(len(os.listdir("/proc/self/fd")))
    assert counts[1] < counts[0] + 5


def test_with_the_listener_taken_commands_are_confined_but_not_recorded(shell):
    with listener_taken():
        status = shell.open()
        assert status.confined and not status.records
        shell.run("echo a > a; echo > ../b")
    assert shell.host("cat a") == "a\n" and not (shell.home / "b").exists()
