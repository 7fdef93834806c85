"""`backporter-executor serve` as a real process, which a test can signal, kill and start again."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from backporter_api import Executor, ExecutorError

COMMAND = [sys.executable, "-m", "backporter_executor"]
PATIENCE = 120


def wait_until(condition):
    """The first true value of `condition`."""
    give_up_at = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < give_up_at, "it never came about"
        time.sleep(0.02)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def refused(code, match=None):
    with pytest.raises(ExecutorError, match=match) as raised:
        yield
    assert raised.value.code == code, raised.value


def processes_with(marker):
    """The ids of the live processes whose command line holds `marker`."""
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            if marker.encode() in path.read_bytes():
                found.append(int(path.parent.name))
    return found


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f'"{key}" = {_toml(each)}' for key, each in value.items()) + "}"
    return json.dumps(value, default=str)


class Server:
    """Configured by its keyword arguments. Its socket is in a folder of its own."""

    def __init__(self, folder, env=None, **settings):
        self._stack = contextlib.ExitStack()
        sockets = self._stack.enter_context(tempfile.TemporaryDirectory(prefix="bp-"))
        self.settings = {"listen": f"unix:{sockets}/socket", "state_dir": folder / "state"}
        self.settings |= settings
        self.address, self.env = self.settings["listen"], os.environ | (env or {})
        self.config, self.log = folder / "executor.toml", folder / "executor.log"
        self.process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_exception):
        self.kill()
        self._stack.close()

    def start(self):
        self.config.write_text("".join(f"{k} = {_toml(v)}\n" for k, v in self.settings.items()))
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [*COMMAND, "serve", "--config", self.config], stderr=log, env=self.env
            )
        try:
            wait_until(self._is_listening)
        except BaseException:
            self.kill()
            raise
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def restart(self):
        self.kill()
        self.start()

    def client(self, **options):
        return self._stack.enter_context(Executor(self.address, **options))

    def events(self, event, **fields):
        """The log's lines of one kind that have `fields`. Every whole line must be JSON."""
        lines = map(json.loads, self.log.read_text().split("\n")[:-1])
        return [line for line in lines if ({"event": event} | fields).items() <= line.items()]

    def _is_listening(self):
        assert self.process.poll() is None, self.log.read_text()
        return f'"pid": {self.process.pid}}}' in self.log.read_text()
