"""Many jobs at once: the limits, cancelling, racing to publish, and cleaning up."""

import contextlib
import os
import uuid

import pytest

from backporter_api import Code, Executor
from backporter_api.limits import MAX_MESSAGE_BYTES, MAX_PIECE_BYTES
from backporter_api.v1 import executor_pb2 as pb
from support import flawed
from support.executor import finish, running_executor
from support.serve import processes_with, refused, wait_until


@pytest.fixture
def connect(tmp_path, repo):
    with contextlib.ExitStack() as stack:

        def connect(workspace=(), **settings):
            offered = {"w": {"repo": repo.path, "build": False, **dict(workspace)}}
            address = stack.enter_context(running_executor(tmp_path / "state", offered, **settings))
            return stack.enter_context(Executor(address, reconnect_seconds=0))

        yield connect


@pytest.fixture
def fix(repo):
    return flawed.clean(repo)


class Endless:
    """A build that never ends, with a child that leaves its session."""

    def __init__(self):
        self.marker = f"3600.{uuid.uuid4().int}"
        self.workspace = {
            "build": f"setsid sleep {self.marker} & echo started; sleep {self.marker}"
        }

    def wait_for_start(self):
        wait_until(lambda: len(processes_with(f"sleep\0{self.marker}")) == 2)

    def wait_for_end(self):
        wait_until(lambda: not processes_with(self.marker))


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"limits": {"jobs": 2}}, "the executor has its limit of 2 open jobs"),
        ({"clients": {"ci": {"uid": os.geteuid(), "workspaces": ["w"], "jobs": 2}}}, "client ci"),
    ],
)
def test_a_job_past_the_limit_is_refused_until_one_closes(connect, fix, settings, problem):
    executor = connect(**settings)
    with refused(Code.UNKNOWN_REVISION):
        executor.open_job("w", ["absent"])
    first, _ = (executor.open_job("w", [fix], request_id=name) for name in "12")
    with refused(Code.BUSY, problem):
        executor.open_job("w", [fix])
    assert executor.open_job("w", [fix], request_id="1").id == first.id
    first.close()
    first.close()
    executor.open_job("w", [fix])


def test_a_check_past_the_limit_is_refused_and_closing_a_job_ends_its_check(connect, fix, pool):
    endless = Endless()
    executor = connect(endless.workspace, limits={"checks": 1})
    assert executor.capabilities().limits["checks"] == 1
    first, second, third = (executor.open_job("w", [fix]) for _ in range(3))
    for running, waiting in ((first, second), (second, third)):
        building = pool.submit(running.apply_fixes)
        endless.wait_for_start()
        with refused(Code.BUSY, "limit of 1 checks"):
            waiting.apply_fixes()
        if waiting is third:
            assert finish(third, "needs_human")["outcome"]
        running.close()
        assert not processes_with(endless.marker)
        with refused(Code.CANCELLED):
            building.result()


def test_a_cancelled_call_ends_the_whole_process_tree(connect, fix):
    endless = Endless()
    job = connect(endless.workspace).open_job("w", [fix])

    def press_ctrl_c(line):
        if line == "started":
            endless.wait_for_start()
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        job.apply_fixes(press_ctrl_c)
    endless.wait_for_end()
    assert job.call("git_status")["checks"] == {"build": "not_run"}


def test_another_thread_can_cancel_a_silent_check(connect, fix, pool):
    endless = Endless()
    job = connect(endless.workspace).open_job("w", [fix])
    building = pool.submit(job.apply_fixes)
    endless.wait_for_start()
    job.cancel()
    with refused(Code.CANCELLED):
        building.result()
    endless.wait_for_end()


@pytest.mark.parametrize(("megabytes", "state"), [(50, "failed"), (1000, "passed")])
def test_a_check_can_have_a_memory_cap(connect, fix, megabytes, state):
    pause = 3600 if state == "failed" else 0.3
    build = f"perl -e '$x = \"x\" x 60_000_000; select(undef, undef, undef, {pause})'"
    job = connect({"build": build, "check_memory_mb": megabytes}).open_job("w", [fix])
    job.apply_fixes()
    assert job.call("git_status")["checks"] == {"build": state}


@pytest.mark.parametrize("size", [MAX_PIECE_BYTES, MAX_MESSAGE_BYTES])
def test_a_request_past_the_limit_is_refused(connect, fix, size):
    job = connect().open_job("w", [fix])
    with refused(Code.TOO_LARGE):
        job.send(pb.WriteFileRequest(path=flawed.SOURCE, content="x" * size))
    job.send(pb.WriteFileRequest(path=flawed.SOURCE, content="x" * 1000))


def test_a_large_patch_travels_both_ways_in_pieces(connect, repo):
    text = "".join(f"{number} {'x' * 1000}\n" for number in range(1500))
    fix = repo.diverge({"README": "\n"}, {"table.txt": text})
    executor = connect({"accept_patches": True})
    source = executor.upload_patch("w", repo.raw("format-patch", "-1", "--stdout", fix))
    job = executor.open_job("w", [source])
    job.apply_fixes()
    patch = job.read_artifact(finish(job)["outcome"]["patches"][0])
    assert len(patch) > len(text) > MAX_PIECE_BYTES and repo.read("table.txt") == text.encode()


def test_a_clients_oldest_uploads_give_way(connect, tmp_path):
    executor = connect({"accept_patches": True}, limits={"uploads_mb": 1})
    for letter in b"abc":
        executor.upload_patch("w", bytes([letter]) * 400_000)
    with refused(Code.TOO_LARGE):
        executor.upload_patch("w", b"d" * 1_100_000)
    assert {path.read_bytes()[:1] for path in tmp_path.glob("state/uploads/*/*")} == {b"b", b"c"}


def test_abandoned_jobs_and_uploads_are_deleted_but_not_a_job_in_a_long_check(
    connect, fix, tmp_path, pool
):
    endless = Endless()
    executor = connect(endless.workspace | {"accept_patches": True}, limits={"idle_seconds": 2})
    busy = executor.open_job("w", [fix])
    pool.submit(busy.apply_fixes)
    endless.wait_for_start()
    executor.upload_patch("w", b"patch")
    abandoned = executor.open_job("w", [fix])
    wait_until(lambda: os.listdir(tmp_path / "state/jobs") == [busy.id])
    wait_until(lambda: not list(tmp_path.glob("state/uploads/*/*")))
    busy.close()
    with refused(Code.UNKNOWN_JOB):
        abandoned.call("git_status")


@pytest.mark.parametrize("target", [{}, {"branch": "backport"}])
def test_of_jobs_on_one_base_only_one_publishes(connect, repo, fix, target, monkeypatch, pool):
    executor, base = connect(), repo.head
    with monkeypatch.context() as clock:  # so that each pair of jobs makes the very same commit
        clock.setattr("time.time", lambda: 1_700_000_000)
        jobs = [
            executor.open_job("w", [fix], cve_ids=[f"CVE-2024-000{n}"], **target) for n in "1122"
        ]
    for job in jobs:
        job.apply_fixes()
    outcomes = [reply["outcome"] for reply in pool.map(finish, jobs)]

    assert len({each["commit"] for each in outcomes}) == 2
    [winner] = [each for each in outcomes if each["status"] == "done"]
    assert [each["code"] for each in outcomes if each is not winner] == ["BASE_MOVED"] * 3
    assert repo.git("rev-list", f"{base}..{winner['published_ref']}") == winner["commit"]
    assert repo.git("status", "--porcelain") == ""
