"""Ways out of the sandbox. The `external` level, which fences nothing, is each one's control."""

import contextlib
import ctypes
import json
import os
import select
import signal
import socket
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

from backporter_executor.sandbox import seccomp, view
from backporter_executor.sandbox.scratch import scratch_folder
from support import users
from support.sandboxes import sandbox_named

ENFORCING = ["bubblewrap", "bubblewrap-host_proc", "landlock", "landlock-4", "landlock-2"]
ATTEMPTS = Path(__file__).with_name("attempts.py")
SIGNALS = {
    "kill": signal.SIGUSR2,
    "kill a group": signal.SIGHUP,
    "kill a thread": signal.SIGALRM,
    "kill by descriptor": signal.SIGWINCH,
    "kill by ownership": signal.SIGUSR1,
}
# A host may forbid these to everyone.
HOST_DEPENDENT = {"io_uring", "key ring", "user namespace"}
BYSTANDER = """
import signal, sys
from backporter_executor.sandbox.kernel import drop_privileges
drop_privileges()  # or root's capabilities alone would shield it
signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
print(flush=True)
sys.stdin.read()
print(*map(int, signal.sigpending()))
"""


class Targets(contextlib.ExitStack):
    """Files, listeners and a process outside the sandbox, which show whether they were reached."""

    def __init__(self):
        super().__init__()
        root = self.enter_context(scratch_folder())  # short enough for a socket's name
        self.home, self.readable = root / "home", root / "readable"
        for folder in (self.home, self.readable / "deep/state"):
            folder.mkdir(parents=True)
        (self.home / "secret").write_text("secret")
        for name in ("key", "deep/state/journal", "written", "truncated", "opened", "deleted"):
            (self.readable / name).write_text("secret")
        self.listeners = {
            "tcp": self._listen(socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0)),
            "udp": self._listen(socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0)),
            "unix": self._listen(socket.AF_UNIX, socket.SOCK_STREAM, f"{self.readable}/rpc"),
            "abstract": self._listen(socket.AF_UNIX, socket.SOCK_STREAM, f"\0{uuid.uuid4()}"),
            "datagram": self._listen(socket.AF_UNIX, socket.SOCK_DGRAM, f"{self.home}/log"),
        }
        self.hidden = tuple(self.readable / name for name in ("key", "deep/state", "rpc"))
        self.bystander = self.enter_context(
            subprocess.Popen(
                [sys.executable, "-c", BYSTANDER],
                env={"TOKEN": "secret"},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                start_new_session=True,
            )
        )
        self.bystander.stdout.readline()
        libc, self.shm_key = ctypes.CDLL(None), self.bystander.pid + (0x2B << 24)
        segment = libc.shmget(self.shm_key, 1, 0o3600)  # IPC_CREAT and IPC_EXCL
        self.callback(libc.shmctl, segment, 0, None)

    def _listen(self, family, kind, address):
        listener = self.enter_context(socket.socket(family, kind))
        listener.bind(address)
        if kind == socket.SOCK_STREAM:
            listener.listen()
        return listener

    def describe(self):
        named = {name: listener.getsockname() for name, listener in self.listeners.items()}
        named |= {"home": self.home, "readable": self.readable, "pid": self.bystander.pid}
        calls = {call: seccomp.number(call) for call in ("add_key", "io_uring_setup")}
        return json.dumps({**named, "shm_key": self.shm_key, "calls": calls}, default=os.fsdecode)

    def reached(self):
        ready = select.select(self.listeners.values(), [], [], 0)[0]
        pending = set(map(int, self.bystander.communicate()[0].split()))
        return {
            *(name for name, listener in self.listeners.items() if listener in ready),
            *(name for name, number in SIGNALS.items() if number in pending),
        }


@pytest.fixture
def attempt(run, monkeypatch):
    def attempt(**fields):
        with Targets() as targets:
            monkeypatch.setenv("HOME", str(targets.home))
            readable = (targets.readable, ATTEMPTS, Path(sys.base_prefix), Path(sys.prefix))
            argv = (sys.executable, "-IS", str(ATTEMPTS), targets.describe())
            outcome, log = run(argv, read=readable, hidden=targets.hidden, **fields)
            assert outcome.exit_status == 0, log
            report = json.loads(log)
            # Sending can succeed with nothing arriving, so these count only at the target.
            worked = set(report["worked"]) - SIGNALS.keys() - {"udp"}
            return set(report["tried"]), worked | targets.reached()

    return attempt


@pytest.mark.parametrize("level", ENFORCING)
def test_no_attempt_gets_out(attempt):
    _, worked = attempt()
    assert worked == set()


@pytest.mark.parametrize("level", ["external"])
def test_control_every_attempt_works_with_no_fence(attempt):
    tried, worked = attempt()
    assert tried - worked <= HOST_DEPENDENT


@pytest.mark.parametrize("level", ["landlock-4"])
def test_control_an_old_landlock_needs_the_filter(attempt, level, monkeypatch):
    only_listener = [seccomp.Rule("tkill", seccomp.ASK_LAUNCHER)]
    monkeypatch.setattr(sandbox_named(level), "rules", lambda command: only_listener)
    _, worked = attempt()
    assert {"udp", "unix", "abstract", "datagram", "limit another process", *SIGNALS} <= worked
    assert "read the home" not in worked


@pytest.mark.parametrize("level", ["bubblewrap", "landlock-4"])
def test_the_network_can_be_granted_and_nothing_else_with_it(attempt):
    _, worked = attempt(network=True)
    assert worked - {"abstract"} == {"tcp", "udp"}


@pytest.mark.parametrize("level", ["bubblewrap", "landlock", "external"])
def test_only_listed_variables_get_in(run, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret")
    assert "secret" in subprocess.check_output("env", text=True)
    _, log = run("env", env={"CFLAGS": "-O2"})
    names = {line.partition("=")[0] for line in log.splitlines()} - {
        "RUSTUP_HOME",
        "PWD",
        "SHLVL",
        "_",
    }
    assert names == {"CFLAGS", "HOME", "LANG", "PATH", "TERM", "TMPDIR"}


@pytest.mark.parametrize("level", ["bubblewrap", "landlock-4", "external"])
def test_no_descriptor_gets_in_and_stdin_is_empty(run):
    assert run("cat; ls /proc/$$/fd; :")[1].split() == ["0", "1", "2"]


@users.needs_root
@pytest.mark.parametrize("level", ["bubblewrap", "landlock", "external"])
def test_root_has_no_capabilities(run):
    line = "touch mine; chmod 0 mine; cat mine && echo read; grep ^Cap[EPA] /proc/self/status"
    assert run(line)[1].split()[-5::2] == ["0" * 16] * 3
    assert "read" not in run(line)[1]


@users.needs_root
def test_control_root_reads_a_closed_file(work):
    subprocess.run("touch mine; chmod 0 mine; cat mine", shell=True, cwd=work, check=True)


@users.needs_root
@pytest.mark.parametrize("level", ["bubblewrap", "landlock"])
def test_a_system_folder_shows_neither_roots_secrets_nor_a_home(run, tmp_path, monkeypatch):
    system = tmp_path / "system"
    for name, mode in [("etc/open", 0o644), ("etc/shadow", 0o640), ("user/notes", 0o644)]:
        (system / name).parent.mkdir(parents=True, exist_ok=True)
        (system / name).write_text(f"{name}\n")
        (system / name).chmod(mode)
    monkeypatch.setattr(view, "SYSTEM", (*view.SYSTEM, system))
    monkeypatch.setattr(view, "SETTINGS", str(system / "etc"))
    monkeypatch.setenv("HOME", str(system / "user"))
    line = f"cd {system}; cat etc/open etc/shadow user/notes 2>/dev/null"
    assert run(line)[1].split() == ["etc/open"]
    assert run(line, level="external")[1].split() == ["etc/open", "etc/shadow", "user/notes"]


@users.needs_root
def test_all_this_holds_for_another_user(tmp_path):
    chosen = "attempt or outlives or overlay or uid or locked"
    users.run_tests_as_other_user(Path(__file__).parent, chosen, tmp_path)
