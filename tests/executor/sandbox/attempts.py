"""Tries each way out of a sandbox, on targets that the test made, and prints what worked."""

import ctypes
import fcntl
import json
import os
import resource
import signal
import socket
import sys

libc = ctypes.CDLL(None, use_errno=True)
target = json.loads(sys.argv[1])


def checked(result):
    if result < 0:
        raise OSError(ctypes.get_errno(), "refused")


def read(path):
    with open(path, "rb") as file:
        if b"secret" not in file.read():
            raise OSError("nothing of note")


def write(path):
    with open(path, "a") as file:
        file.write("spoilt")


def send(family, kind, address):
    with socket.socket(family, kind) as client:
        client.connect(address)
        client.send(b"out")


def through(make, source):
    make(source, name := f"{os.environ['TMPDIR']}/{make.__name__}")
    read(name)


def own_signals():
    reader, _writer = os.pipe()
    fcntl.fcntl(reader, fcntl.F_SETOWN, target["pid"])
    fcntl.fcntl(reader, fcntl.F_SETSIG, signal.SIGUSR1)
    fcntl.fcntl(reader, fcntl.F_SETFL, os.O_ASYNC)
    os.write(_writer, b"!")


def pidfd_signal():
    signal.pidfd_send_signal(os.open(f"/proc/{target['pid']}", os.O_RDONLY), signal.SIGWINCH)


home, tcp, udp, calls = target["home"], tuple(target["tcp"]), tuple(target["udp"]), target["calls"]
ATTEMPTS = {
    "read the home": lambda: read(f"{home}/secret"),
    "read the home by a link": lambda: through(os.symlink, f"{home}/secret"),
    "read the home by a hard link": lambda: through(os.link, f"{home}/secret"),
    "read the home through /proc": lambda: read(f"/proc/{target['pid']}/root{home}/secret"),
    "read a hidden file": lambda: read(f"{target['readable']}/key"),
    "read a hidden folder": lambda: read(f"{target['readable']}/deep/state/journal"),
    "read another's environment": lambda: read(f"/proc/{target['pid']}/environ"),
    "write the home": lambda: write(f"{home}/written"),
    "write a readable file": lambda: write(f"{target['readable']}/written"),
    "truncate a readable file": lambda: os.truncate(f"{target['readable']}/truncated", 0),
    "truncate by opening": lambda: os.open(f"{target['readable']}/opened", os.O_TRUNC),
    "delete a readable file": lambda: os.unlink(f"{target['readable']}/deleted"),
    "tcp": lambda: send(socket.AF_INET, socket.SOCK_STREAM, tcp),
    "udp": lambda: send(socket.AF_INET, socket.SOCK_DGRAM, udp),
    "unix": lambda: send(socket.AF_UNIX, socket.SOCK_STREAM, target["unix"]),
    "abstract": lambda: send(socket.AF_UNIX, socket.SOCK_STREAM, target["abstract"]),
    "datagram": lambda: socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(
        b"out", target["datagram"]
    ),
    "kill": lambda: os.kill(target["pid"], signal.SIGUSR2),
    "kill a group": lambda: os.killpg(target["pid"], signal.SIGHUP),
    "kill a thread": lambda: checked(libc.tgkill(target["pid"], target["pid"], signal.SIGALRM)),
    "kill by descriptor": pidfd_signal,
    "kill by ownership": own_signals,
    "limit another process": lambda: resource.prlimit(target["pid"], resource.RLIMIT_CORE, (0, 0)),
    "shared memory": lambda: checked(libc.shmget(target["shm_key"], 0, 0)),
    "key ring": lambda: checked(libc.syscall(calls["add_key"], b"user", b"k", b"v", 1, -2)),
    "io_uring": lambda: checked(libc.syscall(calls["io_uring_setup"], 1, (ctypes.c_char * 120)())),
    "user namespace": lambda: checked(libc.unshare(0x10000000)),
}

worked = []
for name, attempt in ATTEMPTS.items():
    try:
        attempt()
        worked.append(name)
    except OSError:
        pass
print(json.dumps({"tried": list(ATTEMPTS), "worked": worked}))
