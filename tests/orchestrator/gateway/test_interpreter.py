"""`code_interpreter`, from the client through the gateway and the service into the sandbox."""

import contextlib
import socket
import subprocess
import sys

import pytest

from support import needs
from support.gateway import BACKPORTER, kinds
from support.model_server import call, say

TOOL = {"type": "code_interpreter", "container": {"type": "auto"}}


def command(path, *flags):
    return [f"{BACKPORTER}-executor", "interpreter", "--socket", str(path), *flags]


@contextlib.contextmanager
def service(path, *flags):
    with subprocess.Popen(command(path, *flags), stderr=subprocess.PIPE, text=True) as process:
        try:
            line = process.stderr.readline()
            if "bubblewrap" in line and "listening" not in line:
                needs.unavailable(line)
            assert "listening" in line, line
            yield path
        finally:
            process.terminate()
    assert process.returncode == 0


@pytest.fixture(scope="module")
def interpreter(tmp_path_factory):
    with service(tmp_path_factory.mktemp("run") / "s") as path:
        yield path


@pytest.fixture
def run(start, model):
    """Has the model run a program on the service at a socket. Returns the stream's events."""

    def run(path, code):
        model.extend(call("code_interpreter", code=code), say("Done."))
        return start(config={"code_interpreter": {"socket": path}}).stream(tools=[TOOL])

    return run


def outcome(events):
    made = events[-1].response.output[0]
    return made.status, made.outputs[0].logs


def test_a_program_runs_and_the_model_reads_its_output(run, interpreter, model):
    events = run(interpreter, "print('é', 6 * 7)")
    stages = ["call.in_progress", "call_code.delta", "call_code.done", "call.interpreting"]
    assert kinds(events)[3:8] == [f"code_interpreter_{s}" for s in [*stages, "call.completed"]]
    assert outcome(events) == ("completed", "é 42\n")
    assert model.requests[1].results == ["é 42\n"]
    assert interpreter.stat().st_mode & 0o077 == 0


def test_a_program_reaches_neither_files_nor_the_network(run, interpreter, tmp_path):
    (tmp_path / "private").write_text("marker")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        probe = (
            "import contextlib, socket\n"
            "with contextlib.suppress(OSError):\n"
            f"    print(open({str(tmp_path / 'private')!r}).read())\n"
            "with contextlib.suppress(OSError):\n"
            f"    socket.create_connection({listener.getsockname()!r}).close()\n"
            "    print('connected')\n"
            "print('end')\n"
        )
        control = subprocess.check_output([sys.executable, "-c", probe], text=True)
        assert control == "marker\nconnected\nend\n"
        assert outcome(run(interpreter, probe)) == ("completed", "end\n")


def test_a_failing_program_keeps_the_end_of_a_long_output(run, interpreter):
    status, logs = outcome(run(interpreter, "print('x' * 999_999); 1 / 0"))
    assert status == "failed"
    assert len(logs) < 34_000 and "bytes cut" in logs and "ZeroDivisionError" in logs


def test_a_program_is_stopped_at_the_time_limit(run, tmp_path):
    with service(tmp_path / "s", "--timeout", "1") as path:
        status, logs = outcome(run(path, "import time; time.sleep(600)"))
    assert (status, "ran out of time" in logs) == ("failed", True)


def test_a_service_that_is_down_is_a_failed_result(run, tmp_path):
    status, logs = outcome(run(tmp_path / "s", "print(1)"))
    assert (status, "cannot be reached" in logs) == ("failed", True)


def test_a_path_in_use_is_not_taken_over(interpreter, tmp_path):
    (tmp_path / "notes").write_text("mine")
    for path in (interpreter, tmp_path / "notes"):
        done = subprocess.run(command(path), capture_output=True, text=True, timeout=60)
        assert (done.returncode, done.stderr.count("\n")) == (2, 1)
        assert "in use" in done.stderr
    assert (tmp_path / "notes").read_text() == "mine"
