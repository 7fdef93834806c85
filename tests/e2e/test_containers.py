"""One conflicting backport across the two images, and what each container could reach."""

import contextlib
import json
import os
import secrets
import subprocess
from types import SimpleNamespace
from unittest import mock

import pytest

from support import flawed, podman
from support.model_server import ModelServer
from support.repos import Repo
from support.serve import wait_until

pytestmark = pytest.mark.xdist_group("containers")

KEY = f"sk-{secrets.token_hex(16)}"
CONFIG = "/etc/backporter/executor.toml"
SOCKET = "/run/backporter/executor.sock"
SOURCE_OWNER = "4321:4321"

# It is the build, and also its own control: run outside the sandbox, it reaches the socket.
PROBE = f"""
import socket
try:
    socket.socket(socket.AF_UNIX).connect("{SOCKET}")
    print("socket: reached")
except OSError:
    print("socket: closed")
"""
# Prints each file that holds a text, be it a real file or a process's variables or command line.
SEARCH = """
grep -rlsF -D skip --exclude-dir=proc --exclude-dir=sys --exclude-dir=dev -f "$0" /
grep -lsF -f "$0" /proc/[0-9]*/environ /proc/[0-9]*/cmdline
"""


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    with podman.engine() as variables, mock.patch.dict(os.environ, variables):
        context = tmp_path_factory.mktemp("context")
        podman.make_base_image(context)
        podman.make_context(context)
        with (
            podman.image(context, "executor", packages="make") as executor,
            podman.image(context, "orchestrator") as orchestrator,
        ):
            yield SimpleNamespace(executor=executor, orchestrator=orchestrator)


@pytest.fixture(scope="module")
def pair(images, tmp_path_factory):
    """Both containers, still running after the backport."""
    repo = Repo.create(tmp_path_factory.mktemp("source"))
    repo.commit({"Makefile": "all:\n\tpython3 probe.py\n", "probe.py": PROBE})
    fix = flawed.conflicting(repo)
    upstream = tmp_path_factory.mktemp("upstream")
    repo.git("clone", "--bare", "--no-local", ".", upstream)
    subprocess.run(["chown", "-R", SOURCE_OWNER, repo.path, upstream], check=True)
    sockets = tmp_path_factory.mktemp("sockets")
    sockets.chmod(0o1777)

    executor = (
        podman.confined(images.executor, network_mode="none", user=SOURCE_OWNER)
        .with_volume_mapping(repo.path, "/source", "rw")
        .with_volume_mapping(upstream, "/upstream", "ro")
        .with_volume_mapping(images.executor.path / "containers/executor.toml", CONFIG, "ro")
        .with_volume_mapping(sockets, "/run/backporter", "rw")
        .with_tmpfs_mount("/var/lib/backporter", "exec,mode=1777")
    )
    # The scripted model listens on the host's loopback.
    orchestrator = (
        podman.confined(images.orchestrator, network_mode="host", entrypoint=["sleep", "infinity"])
        .with_env("OPENAI_API_KEY", KEY)
        .with_volume_mapping(sockets, "/run/backporter", "ro")
        .with_tmpfs_mount("/out", "mode=1777")
    )
    with _running(executor), _running(orchestrator):
        health = ["backporter-executor", "health", "--config", CONFIG]
        wait_until(lambda: executor.exec(health).exit_code == 0)
        with ModelServer([flawed.resolve(), flawed.finish()]) as model:
            remote = ["--executor", f"unix:{SOCKET}", "--workspace", "source", "--out", "/out"]
            options = flawed.options(model, "--require-sandbox", "landlock")
            _output(orchestrator, "backporter", "run", "--fix", fix, *remote, *options)
        result = json.loads(_output(orchestrator, "cat", "/out/result.json"))
        yield SimpleNamespace(
            executor=executor, orchestrator=orchestrator, repo=repo, model=model, result=result
        )


@contextlib.contextmanager
def _running(container):
    with container:
        try:
            yield
        finally:
            container.get_wrapped_container().kill()  # or removing it would wait ten seconds


def _output(container, *command):
    done = container.exec(list(command))
    assert done.exit_code == 0, done.output.decode()
    return done.output.decode()


def _details(container):
    wrapped = container.get_wrapped_container()
    return wrapped.client.api.inspect_container(wrapped.id)


def _places_holding(container, text):
    # Written in two halves, so that the search's own command line does not hold it.
    write = 'printf "%s%s\n" "$0" "$1" > /dev/shm/sought'
    _output(container, "sh", "-c", write, text[:5], text[5:])
    return container.exec(["sh", "-c", SEARCH, "/dev/shm/sought"]).output.decode().split()


def test_the_model_settles_the_conflict_and_the_commit_lands(pair):
    result = pair.result
    assert (result["status"], result["resolved_by"]) == ("done", "model")
    assert result["checks"]["build"] == "passed"
    assert (pair.repo.head, pair.repo.git("status", "--porcelain")) == (result["commit"], "")
    assert pair.repo.read(flawed.SOURCE).decode() == flawed.RESOLVED
    assert flawed.RESOLUTION in _output(pair.orchestrator, "cat", f"/out/{result['patches'][0]}")


def test_the_sandbox_level_is_an_enforcing_one(pair):
    assert pair.result["sandbox"] in ("bubblewrap", "landlock")


def test_the_key_is_nowhere_in_the_executors_container(pair):
    assert pair.model.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert "/proc/1/environ" in _places_holding(pair.orchestrator, KEY)
    assert KEY in json.dumps(_details(pair.orchestrator))

    assert _places_holding(pair.executor, KEY) == []
    assert KEY not in json.dumps(_details(pair.executor))
    assert KEY.encode() not in b"".join(pair.executor.get_logs())


def test_the_source_is_not_in_the_orchestrators_container(pair):
    def mounted(container):
        return {mount["Source"] for mount in _details(container)["Mounts"]}

    assert str(pair.repo.path) in mounted(pair.executor) - mounted(pair.orchestrator)
    line = 'print("socket: reached")'  # of a file that the fix does not touch
    assert "/source/probe.py" in _places_holding(pair.executor, line)
    assert _places_holding(pair.orchestrator, line) == []


def test_the_build_cannot_reach_the_control_socket(pair):
    assert "socket: reached" in _output(pair.executor, "python3", "/source/probe.py")
    assert "socket: closed" in _output(pair.orchestrator, "cat", "/out/logs/build.log")


def test_the_executor_has_no_network(pair):
    devices = _output(pair.executor, "cat", "/proc/net/dev").splitlines()[2:]
    assert "lo" in [line.split(":")[0].strip() for line in devices]
    assert _output(pair.executor, "cat", "/proc/net/route").splitlines()[1:] == []


@pytest.mark.parametrize("name", ["executor", "orchestrator"])
def test_it_is_not_root_and_has_no_capability_and_a_read_only_root(pair, images, name):
    container = getattr(pair, name)
    lines = _output(container, "cat", "/proc/1/status").splitlines()
    status = {key: value.split() for key, _, value in (line.partition(":") for line in lines)}
    assert "0" not in status["Uid"] and status["NoNewPrivs"] == ["1"]
    assert {int(status[kind][0], 16) for kind in ("CapEff", "CapPrm", "CapBnd")} == {0}
    mounts = [line.split() for line in _output(container, "cat", "/proc/mounts").splitlines()]
    assert [options[:2] for _, at, _, options, *_ in mounts if at == "/"] == ["ro"]
    assert getattr(images, name).get_wrapped_image().attrs["Config"]["User"].startswith("1000")


def test_the_audit_log_names_the_orchestrator_by_its_uid(pair):
    lines = [json.loads(line) for line in pair.executor.get_logs()[1].splitlines()]
    [ended] = [line for line in lines if line.get("published_ref")]
    assert (ended["client"], ended["commit"]) == ("orchestrator", pair.result["commit"])
