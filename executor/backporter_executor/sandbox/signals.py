"""Keeps a command's signals among its own processes, where Landlock is too old to.

A filter cannot tell whose process a number is, and a build must be able to stop its own
children. So the filter holds each call that sends a signal, and asks the launcher.
"""

import contextlib
import errno
import fcntl
import os
import socket
import struct
import threading

from backporter_executor.sandbox import processes

_RECEIVE, _SEND = 0xC0502100, 0xC0182101  # SECCOMP_IOCTL_NOTIF_RECV and _SEND
_REQUEST = struct.Struct("=Q24xi44x")  # its id, and the call's first argument
_RESPONSE = struct.Struct("=QqiI")
_CONTINUE = 1


class SignalGate:
    def __init__(self) -> None:
        self._launcher, self._child = socket.socketpair()

    def hand_over(self, listener: int) -> None:
        """Called in the child, which loses the listener when it runs the command."""
        rights = socket.SOL_SOCKET, socket.SCM_RIGHTS, struct.pack("i", listener)
        self._child.sendmsg([b"!"], [rights])

    def serve(self) -> None:
        _, (listener,), _, _ = socket.recv_fds(self._launcher, 1, 1)
        threading.Thread(target=_answer_all, args=[listener], daemon=True).start()


def _answer_all(listener: int) -> None:
    while True:
        # The caller may die, or be interrupted, while we decide.
        with contextlib.suppress(FileNotFoundError, InterruptedError):
            request_id, target = _REQUEST.unpack(
                fcntl.ioctl(listener, _RECEIVE, bytes(_REQUEST.size))
            )
            error = _refusal(target)
            response = _RESPONSE.pack(request_id, 0, -error, 0 if error else _CONTINUE)
            fcntl.ioctl(listener, _SEND, response)


def _refusal(target: int) -> int:
    """The error for a signal to `target`, or 0. No group spans the command's session and ours."""
    launcher = os.getpid()
    if target == 0 or (target > 0 and processes.descends_from(launcher, target)):
        return 0
    if target > 0:
        return errno.EPERM if processes.is_running(target) else errno.ESRCH
    groups = map(processes.group_of, processes.descendants(launcher))
    return 0 if target < -1 and -target in groups else errno.ESRCH
