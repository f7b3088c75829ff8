"""Seccomp programs: which calls pause, and which are refused outright."""

import errno
import functools
import struct
import tempfile
from typing import Any

from tools.sandbox.calls.table import CHANGES, MKDIRS, OPENS, WRITING_FLAGS

_PR_SET_DUMPABLE = 4
ABSENT = 0x50000 | errno.ENOSYS  # the action that makes a call fail as if the kernel lacked it

# Programs do without these, as on an older kernel. libseccomp may not know them, so they go by number.
_NEWER_CALLS = (452, 463, 466)  # fchmodat2, setxattrat, removexattrat
_FIRST_UNKNOWN_CALL = 469
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
ALLOW_ALL = struct.pack("HBBI", _RETURN, 0, 0, 0x7FFF0000)


def library() -> Any:
    try:
        import pyseccomp
    except RuntimeError as error:
        raise OSError("libseccomp is not installed") from error
    return pyseccomp


@functools.cache
def number_of(name: str) -> int:
    return int(library().resolve_syscall(library().system_arch(), name))


@functools.cache
def name_of(architecture: int, number: int) -> str:
    return str(library().resolve_syscall(architecture, number).decode())


@functools.cache
def recording_filter(*, mkdir: bool) -> bytes:
    """Pauses each call that changes a path."""
    pyseccomp = library()
    rules = pyseccomp.SyscallFilter(pyseccomp.ALLOW)
    kinds = pyseccomp.Arch
    for wide, narrow in ((kinds.X86_64, kinds.X86), (kinds.AARCH64, kinds.ARM)):
        if pyseccomp.system_arch() == wide:
            rules.add_arch(narrow)  # 32-bit programs
    pause_changes(rules, mkdir=mkdir)
    return program(rules)


def pause_changes(rules: Any, *, every_open: bool = False, mkdir: bool = True) -> None:
    pyseccomp = library()
    for name in CHANGES:
        if mkdir or name not in MKDIRS:
            rules.add_rule(pyseccomp.NOTIFY, name)
    for name, signature in OPENS.items():
        if every_open:
            rules.add_rule(pyseccomp.NOTIFY, name)
            continue
        for flag in WRITING_FLAGS:
            has_flag = pyseccomp.Arg(signature.flags, pyseccomp.MASKED_EQ, flag, flag)
            rules.add_rule(pyseccomp.NOTIFY, name, has_flag)
    rules.add_rule(ABSENT, "io_uring_setup")  # it changes files with no system call
    # A process that closed its memory to its own user could not be told from one that changes the project.
    closes_memory = pyseccomp.Arg(0, pyseccomp.EQ, _PR_SET_DUMPABLE), pyseccomp.Arg(1, pyseccomp.EQ, 0)
    rules.add_rule(pyseccomp.ERRNO(0), "prctl", *closes_memory)


def program(rules: Any) -> bytes:
    with tempfile.TemporaryFile(buffering=0) as file:  # some builds of Python lack memfd_create
        rules.export_bpf(file)
        file.seek(0)
        return _refusal_of_newer_calls() + file.read()


def _refusal_of_newer_calls() -> bytes:
    tests = [(_IF_EQUAL, number) for number in _NEWER_CALLS] + [(_IF_AT_LEAST, _FIRST_UNKNOWN_CALL)]
    steps = [(_LOAD, 0, 0, 0)]  # the call's number
    for test, number in tests:
        steps += [(test, 0, 1, number), (_RETURN, 0, 0, ABSENT)]
    return b"".join(struct.pack("HBBI", *step) for step in steps)
