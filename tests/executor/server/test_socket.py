"""The Unix socket: whose it is, and who gets through."""

import os
import socket
import sys
import tempfile
from pathlib import Path

import pytest

from backporter_api import Code, Executor
from backporter_executor.config import parse_config
from backporter_executor.server.listening import inner_socket
from backporter_executor.server.serving import serving
from support import users
from support.executor import running_executor
from support.serve import refused

LIST_WORKSPACES = """
import sys
from backporter_api import Executor, ExecutorError
for address in sys.argv[1:]:
    try:
        print(*(each.id for each in Executor(address).capabilities().workspaces))
    except ExecutorError as error:
        print(error)
"""


@pytest.fixture
def sockets():
    with tempfile.TemporaryDirectory(prefix="bp-") as folder:
        yield Path(folder)


def serve(path, state_dir, **settings):
    return serving(parse_config({"listen": f"unix:{path}", "state_dir": state_dir, **settings}))


def offered(address):
    with Executor(address) as executor:
        return sorted(each.id for each in executor.capabilities().workspaces)


@users.needs_root
def test_a_peer_is_known_by_its_uid(sockets, tmp_path, caplog):
    caplog.set_level("INFO", "backporter_executor")
    workspaces = {name: {"repo": tmp_path, "build": False} for name in ("granted", "secret")}

    def for_uid(uid):
        clients = {"ci": {"uid": uid, "workspaces": ["granted"]}}
        return serve(
            sockets / f"{uid}", tmp_path / f"{uid}", workspaces=workspaces, clients=clients
        )

    sockets.chmod(0o755)
    (home := tmp_path / "home").mkdir()
    known, unknown = (f"unix:{sockets}/{uid}" for uid in (users.UID, users.UID + 1))
    with for_uid(users.UID), for_uid(users.UID + 1):
        command = [sys.executable, "-c", LIST_WORKSPACES, known, unknown]
        admitted, turned_away = users.run_as_other_user(command, home, sockets).stdout.splitlines()
        assert offered(unknown) == ["granted", "secret"]
    assert admitted == "granted"
    assert f"is uid {users.UID} among its clients?" in turned_away
    assert {"event": "refusal", "uid": users.UID}.items() <= caplog.records[0].entry.items()


def test_with_no_other_client_the_socket_is_the_owners_alone(sockets, tmp_path):
    with serve(sockets / "new/socket", tmp_path):
        assert (sockets / "new/socket").stat().st_mode & 0o777 == 0o600
    assert not (sockets / "new/socket").exists()


def test_the_inner_socket_takes_no_call_that_did_not_pass_the_check(tmp_path):
    with running_executor(tmp_path, {}) as address, inner_socket(tmp_path) as inner:
        assert os.stat(os.path.dirname(inner)).st_mode & 0o777 == 0o700
        with refused(Code.UNAUTHENTICATED):
            offered(f"unix:{inner}")
        assert offered(address) == []


def test_a_private_executor_needs_its_token(tmp_path):
    with running_executor(tmp_path, {}, token="secret") as address:
        for token in (None, "secreT"):
            with refused(Code.UNAUTHENTICATED), Executor(address, token=token) as executor:
                executor.capabilities()
        with Executor(address, token="secret") as executor:
            assert executor.capabilities().version


def test_neither_the_socket_nor_the_state_of_a_live_executor_is_taken_over(sockets, tmp_path):
    path, workspaces = sockets / "socket", {"first": {"repo": tmp_path, "build": False}}
    with serve(path, tmp_path / "one", workspaces=workspaces):
        for second in (serve(path, tmp_path / "two"), serve(sockets / "two", tmp_path / "one")):
            with refused(Code.BUSY, "another executor is using"), second:
                pass
        assert offered(f"unix:{path}") == ["first"]


def test_only_a_dead_socket_is_replaced(sockets, tmp_path):
    (file := sockets / "file").write_text("mine")
    with refused(Code.INVALID_ARGUMENT, "not a socket"), serve(file, tmp_path):
        pass
    assert file.read_text() == "mine"

    with socket.create_server(str(path := sockets / "socket"), family=socket.AF_UNIX):
        with refused(Code.BUSY, "another program"), serve(path, tmp_path):
            pass
        assert path.exists()
    with serve(path, tmp_path):
        assert offered(f"unix:{path}") == []


def test_only_the_sockets_own_path_must_be_short(sockets, tmp_path):
    with refused(Code.INVALID_ARGUMENT, "107 bytes"), serve(sockets / ("x" * 108), tmp_path):
        pass
    with running_executor(tmp_path / ("x" * 200), {}) as address:
        assert offered(address) == []
