"""A dropped connection and SIGTERM, with a real executor process."""

import contextlib
import signal
import socket
import threading

import pytest

from backporter_api import Code, Executor
from backporter_api.v1 import executor_pb2 as pb
from backporter_executor.cli import main
from support import flawed
from support.executor import finish
from support.serve import PATIENCE, Server, processes_with, refused, wait_until


class Link:
    """Carries connections to a Unix socket, until it is told to fail."""

    def __init__(self, address):
        self.address, self.loses_replies = f"{address}-link", False
        self._target, self._near, self._far = address.removeprefix("unix:"), [], []
        self._listener = socket.create_server(f"{self._target}-link", family=socket.AF_UNIX)
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self, *, executor_notices=True):
        ends = [*self._near, *(self._far if executor_notices else ())]
        self.loses_replies = False
        for end in ends:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self.cut()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                self._near.append(near := self._listener.accept()[0])
                self._far.append(far := socket.socket(socket.AF_UNIX))
                far.connect(self._target)
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._copy, args=ends, daemon=True).start()

    def _copy(self, source, target):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                if self.loses_replies and source in self._far:
                    return
                target.sendall(data)


@pytest.fixture
def server(tmp_path, repo):
    """Its build runs until `release`."""
    (gate := tmp_path / "gate").mkdir()
    build = f"echo started; until [ -e {gate}/open ]; do sleep 0.05; done"
    workspaces = {"w": {"repo": repo.path, "build": build, "sandbox_read": [gate]}}
    server = Server(tmp_path, workspaces=workspaces, limits={"drain_seconds": 3600})
    server.fix, server.release = flawed.clean(repo), (gate / "open").touch
    server.builds = lambda: processes_with(str(gate))
    return server


@pytest.fixture
def link(server):
    with server, contextlib.closing(Link(server.address)) as link:
        yield link


def start_build(job, pool):
    """The call's future and its lines so far, once the build is running."""
    lines = []
    building = pool.submit(job.apply_fixes, lines.append)
    wait_until(lambda: "started" in lines)
    return building, lines


def test_a_step_whose_reply_was_lost_is_not_run_again(server, link, pool):
    job = Executor(link.address).open_job("w", [server.fix])
    link.loses_replies = True
    edit = {"path": flawed.SOURCE, "old_text": "LIMIT = 8", "new_text": "LIMIT = 80"}
    editing = pool.submit(job.call, "replace_in_file", edit)
    wait_until(lambda: server.events("mutation", method="ReplaceInFile"))
    assert not editing.done()
    link.cut()
    assert "+LIMIT = 80\n" in editing.result()["edit"]["diff"]
    assert job.call("read_file", {"path": flawed.SOURCE})["text"].startswith("LIMIT = 80\n")
    assert len(server.events("mutation", method="ReplaceInFile")) == 1


def test_a_check_that_loses_its_connection_is_ended_and_run_anew(server, link, pool, repo):
    job = Executor(link.address).open_job("w", [server.fix])
    building, lines = start_build(job, pool)
    first = set(server.builds())
    link.cut()
    wait_until(lambda: lines.count("started") == 2)
    assert not first & set(server.builds())
    server.release()
    assert building.result().need == pb.NEED_NOTHING
    assert finish(job)["outcome"]["commit"] == repo.head


def test_a_repeat_joins_a_check_whose_lost_connection_went_unnoticed(server, link, pool):
    job = Executor(link.address).open_job("w", [server.fix])
    building, lines = start_build(job, pool)
    link.cut(executor_notices=False)
    wait_until(lambda: len(link._far) == 2)
    server.release()
    assert building.result().need == pb.NEED_NOTHING
    assert lines.count("started") == len(server.events("mutation", method="ApplyFixes")) == 1


def test_sigterm_lets_a_running_call_finish_and_keeps_the_job(server, pool, repo):
    health = ["health", "--config", str(server.config)]
    with server:
        job = server.client().open_job("w", [server.fix])
        building, _ = start_build(job, pool)
        assert main(health) == 0
        server.process.terminate()
        wait_until(lambda: server.events("draining"))
        assert main(health) == 3
        with refused(Code.UNAVAILABLE):
            server.client().capabilities()

        server.release()
        assert building.result().need == pb.NEED_NOTHING
        assert server.process.wait(PATIENCE) == 0 and server.events("stopped")
        finishing = pool.submit(finish, job)
        server.start()
        assert finishing.result()["outcome"]["commit"] == repo.head


@pytest.mark.parametrize("second_signal", [False, True])
def test_a_check_that_outlasts_the_drain_is_run_by_the_next_executor(server, pool, second_signal):
    if not second_signal:
        server.settings["limits"] = {"drain_seconds": 0.2}
    with server:
        building, _ = start_build(server.client().open_job("w", [server.fix]), pool)
        server.process.terminate()
        wait_until(lambda: server.events("draining"))
        if second_signal:
            server.process.send_signal(signal.SIGINT)
        assert server.process.wait(PATIENCE) == 0 and not server.builds()
        server.release()
        server.start()
        assert building.result().need == pb.NEED_NOTHING
