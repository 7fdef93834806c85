"""A disk that is really full: a small tmpfs under the executor's state, or under the checkout."""

import os
import subprocess

import pytest

from backporter_api import Code, Executor, ExecutorError
from backporter_api.v1 import executor_pb2 as pb
from support import flawed, needs
from support.executor import finish, running_executor
from support.repos import Repo
from support.serve import refused

PAGE = os.sysconf("SC_PAGE_SIZE")
NO_FLOOR = {"min_free_disk_mb": 0}


class Disk:
    def __init__(self, path):
        self.path, self._ballast = path, path / "ballast"

    def leave_free(self, pages):
        self.empty()
        room = os.statvfs(self.path)
        self._ballast.write_bytes(b"x" * (room.f_bavail * room.f_frsize - pages * PAGE))

    def empty(self):
        self._ballast.unlink(missing_ok=True)


@pytest.fixture
def disk(tmp_path):
    (path := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=8m", "none", path]
    if subprocess.run(mount, capture_output=True).returncode:
        needs.unavailable("this user cannot mount a tmpfs")
    yield Disk(path)
    subprocess.run(["umount", "--lazy", path], check=True)


def on_ever_more_room(disk, step, after_failure=lambda: None):
    """Try `step` with no page free, then one, and so on. It must fail first, and then work."""
    for pages in range(200):
        disk.leave_free(pages)
        try:
            reply = step()
        except ExecutorError as error:
            if error.code != Code.DISK_FULL:
                raise
            after_failure()
        else:
            assert pages
            return reply
    pytest.fail("it never worked")


def test_every_step_fails_cleanly_until_the_state_has_room(disk, repo):
    fix = flawed.conflicting(repo)
    base, workspaces = repo.head, {"w": {"repo": repo.path, "build": False}}
    content = "".join(f"# {os.urandom(30).hex()}\n" for _ in range(200)) + flawed.RESOLVED
    with (
        running_executor(disk.path / "state", workspaces, limits=NO_FLOOR) as address,
        Executor(address) as executor,
    ):
        job = on_ever_more_room(disk, lambda: executor.open_job("w", [fix], no_rules=True))
        assert len(os.listdir(disk.path / "state/jobs")) == 1
        disk.empty()
        job.apply_fixes()
        write = {"path": flawed.SOURCE, "content": content}
        on_ever_more_room(disk, lambda: job.call("write_file", write))
        disk.empty()
        job.call("git_stage", {"paths": [flawed.SOURCE]})
        on_ever_more_room(disk, lambda: job.call("git_cherry_pick_continue"))
        done = {"status": "done", "reason": ""}
        on_ever_more_room(disk, lambda: job.call("finish", done, request_id="end"))
        disk.empty()

    with running_executor(disk.path / "state", workspaces, limits=NO_FLOOR) as address:
        again = Executor(address).attach(job.id)
        assert again.receipts == job.receipts and len(job.receipts) == 6
        assert all(again.read_artifact(each.name) for each in again.outcome.artifacts)
    assert (again.outcome.status, again.outcome.commit) == (pb.STATUS_DONE, repo.head)
    assert (repo.git("rev-parse", "HEAD^"), repo.read(flawed.SOURCE).decode()) == (base, content)


def test_the_checkout_is_wholly_before_or_wholly_after(disk, tmp_path):
    repo = Repo.create(disk.path / "repo")
    grown = {"a.txt": "new\n" * PAGE, "b/new.txt": "added\n" * (PAGE // 2), "z.txt": "new\n"}
    fix = repo.diverge({"a.txt": "old\n", "z.txt": "old\n"}, grown)
    before = repo.snapshot()

    def is_wholly_before():
        assert repo.snapshot() == before
        assert not list(repo.path.glob(".git/**/*.lock"))

    with (
        running_executor(tmp_path / "state", {"w": {"repo": repo.path, "build": False}}) as address,
        Executor(address) as executor,
    ):
        job = executor.open_job("w", [fix])
        job.apply_fixes()
        outcome = on_ever_more_room(disk, lambda: finish(job), is_wholly_before)["outcome"]
    disk.empty()
    assert (outcome["status"], outcome["commit"]) == ("done", repo.head)
    assert repo.snapshot()[3] == {name: text.encode() for name, text in grown.items()}
    assert repo.git("status", "--porcelain") == ""
    repo.git("fsck", "--strict")


def test_under_the_floor_work_is_refused_and_a_job_can_still_be_handed_over(disk, repo):
    fix = flawed.clean(repo)
    workspaces = {"w": {"repo": repo.path, "build": "echo started; sleep 3600"}}
    with (
        running_executor(
            disk.path / "state", workspaces, limits={"min_free_disk_mb": 4}
        ) as address,
        Executor(address) as executor,
    ):
        job = executor.open_job("w", [fix])
        with refused(Code.DISK_FULL, "under 4 MB"):
            job.apply_fixes(lambda line: line == "started" and disk.leave_free(256))
        with refused(Code.DISK_FULL, "under 4 MB"):
            executor.open_job("w", [fix])
        assert job.call("git_status")["head"]
        assert finish(job, "needs_human")["outcome"]["status"] == "needs_human"
        disk.empty()
        executor.open_job("w", [fix])
