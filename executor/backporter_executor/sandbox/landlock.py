"""The level that needs no namespaces: Landlock for files, and seccomp for what it leaves open."""

import contextlib
import os
import stat
import struct
from collections.abc import Iterator
from typing import Self

from backporter_api.errors import Code, ExecutorError
from backporter_executor.sandbox import kernel, seccomp, view
from backporter_executor.sandbox.base import Launch, Sandbox
from backporter_executor.sandbox.command import Command, Mount
from backporter_executor.sandbox.external import launcher_argv
from backporter_executor.sandbox.policy import SandboxPolicy
from backporter_executor.sandbox.seccomp import ABSENT, ALLOW, ASK_LAUNCHER, REFUSE, Rule

# The ABI that brought each feature. Before the first, no file could move between folders.
_MOVES_ABI, _TRUNCATE_ABI, _IOCTL_ABI, _SCOPES_ABI, _SOCKETS_ABI = 2, 3, 5, 6, 9

_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_FOLDER = 1, 2, 4, 8
_MAKE_DEVICES = 1 << 6 | 1 << 11
_TRUNCATE, _IOCTL, _CONNECT = 1 << 14, 1 << 15, 1 << 16
_RIGHTS_SINCE = {
    _MOVES_ABI: _TRUNCATE - 1,
    _TRUNCATE_ABI: _TRUNCATE,
    _IOCTL_ABI: _IOCTL,
    _SOCKETS_ABI: _CONNECT,
}
_READ = _EXECUTE | _READ_FILE | _READ_FOLDER
_WRITE = sum(_RIGHTS_SINCE.values()) & ~_MAKE_DEVICES
_OF_FILES = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE | _IOCTL | _CONNECT
_ABSTRACT_SOCKETS_AND_SIGNALS = 3
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom")

_SHARED_IPC = (
    *("shmget", "shmat", "shmctl", "semget", "semop", "semtimedop", "semctl"),
    *("msgget", "msgsnd", "msgrcv", "msgctl", "mq_open", "mq_unlink"),
)
_SIGNAL_CALLS = ("kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo")
# F_SETOWN, F_SETOWN_EX, FIOSETOWN and SIOCSPGRP have the kernel send the signal.
_SIGNAL_OWNERS = (("fcntl", 8), ("fcntl", 15), ("ioctl", 0x8901), ("ioctl", 0x8902))
_SOCK_STREAM, _SOCK_SEQPACKET, _SOCK_TYPE = 1, 5, 0xF


class Landlock(Sandbox):
    level = "landlock"
    landlock_abi: int

    def __init__(self, abi: int) -> None:
        """Uses only what `abi` offers, which may be less than the kernel does."""
        self.landlock_abi = abi
        self.fences_sockets = abi >= _SOCKETS_ABI
        self._rights = sum(rights for since, rights in _RIGHTS_SINCE.items() if abi >= since)

    @classmethod
    def find(cls) -> Self:
        try:
            abi = kernel.call("syscall", kernel.LANDLOCK_CREATE_RULESET, None, 0, 1)
        except OSError:
            abi = 0
        if abi < _MOVES_ABI:
            problem = f"has only Landlock ABI {abi}" if abi else "offers no Landlock"
            raise ExecutorError(Code.SANDBOX_UNAVAILABLE, f"the kernel {problem}")
        (sandbox := cls(abi)).probe()
        return sandbox

    def _argv(self, command: Command, policy: SandboxPolicy, launch: Launch) -> list[str]:
        scopes = _ABSTRACT_SOCKETS_AND_SIGNALS if self.landlock_abi >= _SCOPES_ABI else 0
        handled = struct.pack("=QQQ", self._rights, 0, scopes)
        ruleset = kernel.call("syscall", kernel.LANDLOCK_CREATE_RULESET, handled, len(handled), 0)
        launch.fds.append(ruleset)
        temporary = launch.scratch()
        grants = [("/proc", _READ), (str(temporary), _WRITE)]
        grants += [(device, _WRITE) for device in _DEVICES]
        for path, rights in (*grants, *_grants(view.layers(command, policy))):
            with contextlib.suppress(FileNotFoundError, PermissionError):
                self._allow(ruleset, path, rights)
        program = seccomp.number("seccomp"), seccomp.assemble(self.rules(command))
        confinement = {"ruleset_fd": ruleset, "seccomp": program, "vets_signals": not scopes}
        return launcher_argv(command, policy, launch, temporary, **confinement)

    def _allow(self, ruleset: int, path: str, rights: int) -> None:
        fd = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        try:
            if not stat.S_ISDIR(os.fstat(fd).st_mode):
                rights &= _OF_FILES
            beneath = struct.pack("=Qi", rights & self._rights, fd)
            kernel.call("syscall", kernel.LANDLOCK_ADD_RULE, ruleset, 1, beneath, 0)
        finally:
            os.close(fd)

    def rules(self, command: Command) -> list[Rule]:
        families = [seccomp.AF_UNIX] if self.fences_sockets else []
        if command.network:
            families += [seccomp.AF_INET, seccomp.AF_INET6, seccomp.AF_NETLINK]
        # A user namespace would be of no use: Landlock forbids writing its maps.
        rules = seccomp.common_rules(families, user_namespaces=False)
        rules += [Rule(call, ABSENT) for call in _SHARED_IPC]
        rules += [Rule("prlimit64", ALLOW, 0, 0), Rule("prlimit64", REFUSE)]  # only its own
        if not self.fences_sockets:  # one of a datagram pair can still send to any address
            kinds = _SOCK_STREAM, _SOCK_SEQPACKET
            rules += [Rule("socketpair", ALLOW, 1, kind, _SOCK_TYPE) for kind in kinds]
            rules += [Rule("socketpair", REFUSE)]
        if self.landlock_abi < _SCOPES_ABI:
            rules += [Rule(call, ASK_LAUNCHER) for call in _SIGNAL_CALLS]
            rules += [Rule(call, REFUSE, 1, request) for call, request in _SIGNAL_OWNERS]
            rules += [Rule("pidfd_send_signal", ABSENT)]
        if self.landlock_abi < _TRUNCATE_ABI:
            rules += [Rule("truncate", REFUSE), Rule("openat2", ABSENT)]
            rules += [
                Rule(call, REFUSE, flags, os.O_TRUNC | mode, os.O_TRUNC | os.O_ACCMODE)
                for call, flags in (("open", 1), ("openat", 2))
                for mode in (os.O_RDONLY, os.O_ACCMODE)  # neither needs the right to write
            ]
        return rules


def _grants(layers: list[view.Layer]) -> Iterator[tuple[str, int]]:
    mounts = [layer for layer in layers if isinstance(layer, Mount)]
    masked = {os.path.realpath(layer.target) for layer in layers if isinstance(layer, view.Mask)}
    writable = [mount.source for mount in mounts if mount.writable]
    for mount in mounts:
        if not mount.writable and any(map(mount.source.is_relative_to, writable)):
            problem = f"only bubblewrap can keep {mount.source} read-only in a writable folder"
            raise ExecutorError(Code.UNSUPPORTED, problem)
        for path in _around(os.path.realpath(mount.source), masked):
            yield path, _WRITE if mount.writable else _READ


def _around(path: str, masked: set[str]) -> Iterator[str]:
    """Paths that cover all of `path` but what is masked in it. A rule can only allow."""
    inside = {other for other in masked if other.startswith(path.rstrip("/") + "/")}
    if not inside:
        yield path
        return
    for entry in os.scandir(path):
        if entry.path not in inside and not entry.is_symlink():
            yield from _around(entry.path, inside)
