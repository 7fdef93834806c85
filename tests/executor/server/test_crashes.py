"""kill -9 of a real executor, at each point of publishing and between steps."""

import json
import os
import shutil
import uuid

import pytest

from backporter_api import Code
from backporter_api.v1 import executor_pb2 as pb
from support.executor import finish
from support.repos import Repo
from support.serve import PATIENCE, Server, processes_with, refused, wait_until

pytestmark = pytest.mark.xdist_group("crashes")

BEFORE = {"a.txt": "old\n", "gone.txt": "gone\n", "z.txt": "old\n"}
FIX = {"a.txt": "new\n", "gone.txt": None, "new/file.txt": "added\n", "z.txt": "new\n"}
AFTER = {name: text.encode() for name, text in FIX.items() if text}

# Stands before Git on the executor's PATH, and runs a plan once in place of the command it names.
SHIM = """#!/bin/sh
real() {{ {git} "$@"; }}
die() {{ kill -9 $PPID; }}
[ -f {folder}/plan-$1 ] || exec {git} "$@"
plan=$(cat {folder}/plan-$1); rm {folder}/plan-$1
eval "$plan"
"""
# "Inside" is Git dying too, as when a container is killed, and leaves what Git would leave.
POINTS = {
    "before copying objects": ("unpack-objects", "die"),
    "after copying objects": ("unpack-objects", 'real "$@"; die'),
    "inside moving the ref": ("update-ref", "echo $6 > .git/$5.lock; : > .git/HEAD.lock; die"),
    "after moving the ref": ("update-ref", 'real "$@"; die'),
    "inside writing files": (
        "read-tree",
        'rm gone.txt; : > a.txt; : > "$GIT_INDEX_FILE.lock"; die',
    ),
    "after writing files": ("read-tree", 'real "$@"; die'),
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("crashes")
    (folder / "git").write_text(SHIM.format(git=shutil.which("git"), folder=folder))
    (folder / "git").chmod(0o755)
    marker = f"3600.{uuid.uuid4().int}"
    workspaces = {
        "w": {"repo": folder / "repo", "build": False},
        "endless": {"repo": folder / "repo", "build": f"setsid sleep {marker} & sleep {marker}"},
    }
    env = {"PATH": f"{folder}:{os.environ['PATH']}"}
    with Server(folder, env, workspaces=workspaces) as server:
        server.folder, server.marker = folder, marker
        yield server


@pytest.fixture
def repo(server):
    shutil.rmtree(server.folder / "repo", ignore_errors=True)
    repo = Repo.create(server.folder / "repo")
    repo.fix = repo.diverge(BEFORE, FIX)
    repo.base = repo.head
    return repo


@pytest.fixture
def job(server, repo):
    job = server.client(reconnect_seconds=0).open_job("w", [repo.fix])
    job.apply_fixes()
    return job


def crash_in_finish(server, job, command, plan):
    (server.folder / f"plan-{command}").write_text(plan)
    with refused(Code.UNAVAILABLE):
        job.call("finish", {"status": "done", "reason": ""}, request_id="end")
    server.process.wait(PATIENCE)


def repeat_finish(server, job):
    job = server.client().attach(job.id)
    return job.call("finish", {"status": "done", "reason": ""}, request_id="end")["outcome"]


def journal_of(server, job):
    return server.folder / "state/jobs" / job.id / "journal.jsonl"


def assert_wholly_after(repo):
    assert repo.git("rev-list", "--count", f"{repo.base}..HEAD") == "1"
    assert repo.snapshot()[3] == AFTER
    assert repo.git("status", "--porcelain") == ""
    assert repo.git("reflog", "stable").count("backporter:") == 1
    assert not [*repo.path.glob(".git/**/*.lock"), *repo.path.glob(".git/index.*")]
    repo.git("fsck", "--strict")


@pytest.mark.parametrize("point", POINTS)
def test_a_restart_finishes_publishing(server, repo, job, point):
    crash_in_finish(server, job, *POINTS[point])
    server.start()
    assert_wholly_after(repo)

    outcome = repeat_finish(server, job)
    assert (outcome["status"], outcome["commit"]) == ("done", repo.head)
    assert_wholly_after(repo)
    assert len(server.events("mutation", job=job.id, method="Finish")) == 1


def test_a_restart_waits_for_a_git_that_outlived_the_executor(server, repo, job):
    overtaken = server.folder / "overtaken"
    restored = f"grep -q 'job_restored.*{job.id}' {server.log}"
    plan = f"die; for i in $(seq 1200); do {restored} && break; sleep 0.1; done; sleep 0.5"
    plan += f'; grep -q old a.txt || touch {overtaken}; real "$@"'
    crash_in_finish(server, job, "read-tree", plan)
    server.start()
    wait_until(lambda: not processes_with(str(server.folder / "git")))
    assert not overtaken.exists()
    assert_wholly_after(repo)


def test_a_lock_that_the_user_removed_does_not_leave_the_files_behind(server, repo, job):
    crash_in_finish(server, job, *POINTS["after moving the ref"])
    (repo.path / ".git/index.lock").unlink()
    server.start()
    assert_wholly_after(repo)


def test_work_that_the_user_began_meanwhile_is_not_overwritten(server, repo, job):
    crash_in_finish(server, job, *POINTS["before copying objects"])
    repo.write({"a.txt": "mine\n"})
    before = repo.snapshot()
    server.start()
    assert repeat_finish(server, job)["code"] == "LOCAL_CHANGES"
    assert repo.snapshot() == before


def test_a_published_job_whose_reply_was_half_journalled_is_still_done(server, repo, job):
    commit = finish(job)["outcome"]["commit"]
    server.kill()
    os.truncate(journal_of(server, job), journal_of(server, job).stat().st_size - 100)
    later = repo.commit({"a.txt": "newer\n"})
    server.start()
    outcome = server.client().attach(job.id).outcome
    assert (outcome.status, outcome.commit) == (pb.STATUS_DONE, commit)
    assert (repo.head, repo.git("status", "--porcelain")) == (later, "")


def test_no_answered_step_is_lost_and_none_runs_twice(server, repo, pool):
    job = server.client().open_job("w", [repo.fix], request_id="opening")
    job.apply_fixes()
    edit = {"path": "a.txt", "old_text": "new", "new_text": "new new"}
    first = job.call("replace_in_file", edit, request_id="edit")
    server.kill()
    repeat = pool.submit(job.call, "replace_in_file", edit, request_id="edit")
    server.start()
    assert repeat.result() == first
    assert job.call("read_file", {"path": "a.txt"})["text"] == "new new\n"
    assert [each.sequence for each in job.receipts] == [1, 2, 3, 4]
    assert server.client().open_job("w", [repo.fix], request_id="opening").id == job.id
    with refused(Code.INVALID_ARGUMENT, "another request"):
        job.call("git_status", request_id="edit")


def test_a_clients_very_first_call_is_also_sent_again(server, repo, pool):
    (server.folder / "plan-ls-files").write_text("sleep 0.5; die")
    opening = pool.submit(server.client().open_job, "w", [repo.fix])
    server.process.wait(PATIENCE)
    server.start()
    assert opening.result().apply_fixes().need == pb.NEED_NOTHING


def test_a_check_dies_with_the_executor(server, repo, pool):
    job = server.client(reconnect_seconds=0).open_job("endless", [repo.fix])
    with refused(Code.UNAVAILABLE):
        building = pool.submit(job.apply_fixes)
        wait_until(lambda: len(processes_with(f"sleep\0{server.marker}")) == 2)
        server.restart()
        building.result()
    wait_until(lambda: not processes_with(server.marker))
    assert server.client().attach(job.id).call("git_status")["checks"] == {"build": "not_run"}


def test_a_journal_that_cannot_be_read_is_kept_and_stops_no_other_job(server, repo):
    newer, damaged, unopened, sound = (server.client().open_job("w", [repo.fix]) for _ in range(4))
    server.kill()
    header = json.loads(journal_of(server, newer).read_text())
    assert header["format"] == 1
    journal_of(server, newer).write_text(json.dumps(header | {"format": 2}) + "\n")
    journal_of(server, damaged).write_text('{"format": 1}\n')
    journal_of(server, unopened).write_text('{"format": 1, "sp')
    server.start()

    assert "format 2" in server.events("restore_failed", job=newer.id)[0]["message"]
    assert server.events("restore_failed", job=damaged.id)
    assert journal_of(server, newer).exists() and journal_of(server, damaged).exists()
    assert not journal_of(server, unopened).parent.exists()
    assert server.client().attach(sound.id).apply_fixes().need == pb.NEED_NOTHING
