import os

import pytest

from support.executor import finish, refused
from support.fixes import FIXED, FLAWED, STABLE, clean_fix, conflicting_fix
from support.repos import Repo


def edited(repo):
    repo.write({"a.c": STABLE})


def staged(repo):
    edited(repo)
    repo.git("add", "a.c")
    repo.write({"a.c": FLAWED})


def assumed_unchanged(repo):
    repo.git("update-index", "--assume-unchanged", "a.c")
    edited(repo)


def ignored(repo):
    (repo.path / ".git/info/exclude").write_text("new\n")
    repo.write({"new/b.c": "mine\n"})


OBSTACLES = {
    edited: "a.c has local edits",
    staged: "a.c has staged changes",
    assumed_unchanged: "a.c has local edits",
    ignored: "new/b.c is untracked or ignored",
    lambda repo: repo.write({"a.c": None}): "a.c has local edits",
    lambda repo: (repo.path / "a.c").chmod(0o755): "a.c has local edits",
    lambda repo: repo.write({"new": "mine\n"}): "new is untracked",
    lambda repo: (repo.path / "new").symlink_to(".."): "new is untracked",
    lambda repo: repo.write({".gitattributes": "*.c filter=lfs\n"}): "filter attribute",
}


@pytest.mark.parametrize("obstruct", OBSTACLES, ids=OBSTACLES.values())
def test_the_users_work_stops_a_job_at_open_and_at_publishing(repo, executors, obstruct):
    fix = repo.diverge({"a.c": FLAWED}, {"a.c": FIXED, "new/b.c": FIXED})
    executor = executors.connect(repo)
    job = executor.open_job("w", [fix])
    job.apply_fixes()
    obstruct(repo)
    before = repo.snapshot()
    with refused("LOCAL_CHANGES", OBSTACLES[obstruct]):
        executor.open_job("w", [fix])
    outcome = finish(job)["outcome"]
    assert (outcome["status"], outcome["code"]) == ("needs_human", "LOCAL_CHANGES")
    assert outcome["patches"]
    assert repo.snapshot() == before


def test_local_work_elsewhere_is_left_alone_and_not_checked(repo, executors):
    fix = clean_fix(repo, {"edited.h": "1\n", "staged.h": "1\n", "gone.h": "1\n"})
    repo.write({"edited.h": "2\n", "staged.h": "2\n", "gone.h": None, "untracked.h": "2\n"})
    repo.git("add", "staged.h", "gone.h")
    status = repo.raw("status", "--porcelain")
    job = executors.start(repo, fix, workspace={"build": "test -e gone.h && ! grep 2 *.h"})
    assert finish(job)["outcome"]["status"] == "done"
    assert repo.raw("status", "--porcelain") == status
    assert repo.git("show", "--name-only", "--format=") == "a.c"


@pytest.mark.parametrize("count", [1, 20])
def test_edits_reach_the_index_and_just_the_files_that_they_name(repo, executors, count):
    names = [f"*{number}.c" for number in range(count)]
    fix = repo.diverge(dict.fromkeys([*names, "my0.c"], FLAWED), dict.fromkeys(names, FIXED))
    repo.write({"my0.c": STABLE})
    assert finish(executors.start(repo, fix))["outcome"]["status"] == "done"
    assert {repo.read(name).decode() for name in names} == {FIXED}
    assert repo.git("diff-index", "--name-only", "HEAD") == "my0.c"
    assert repo.read("my0.c").decode() == STABLE


def test_line_endings_follow_the_checkouts_attributes(repo, executors):
    fix = clean_fix(repo, {".gitattributes": "*.c text eol=crlf\n"})
    assert b"\r\n" in repo.read("a.c")
    finish(executors.start(repo, fix))
    assert repo.read("a.c").decode() == FIXED.replace("\n", "\r\n")
    assert repo.raw("show", "HEAD:a.c").decode() == FIXED


@pytest.mark.parametrize(
    "move", [lambda repo: repo.commit({"a.c": STABLE}), lambda repo: repo.git("switch", "-qc", "x")]
)
def test_a_base_that_moved_is_not_overwritten(repo, executors, move):
    job = executors.start(repo, clean_fix(repo))
    move(repo)
    before = repo.snapshot()
    assert finish(job)["outcome"]["code"] == "BASE_MOVED"
    assert repo.snapshot() == before


def test_a_branch_that_was_checked_out_meanwhile_is_not_moved(repo, executors):
    fix = clean_fix(repo)
    repo.git("switch", "-q", "main")
    job = executors.start(repo, fix, onto="stable")
    repo.git("switch", "-q", "stable")
    before = repo.snapshot()
    assert finish(job)["outcome"]["code"] == "BASE_MOVED"
    assert repo.snapshot() == before


def test_a_file_that_cannot_be_written_undoes_all(repo, executors):
    fix = repo.diverge({"a.c": FLAWED}, {"a.c": FIXED, "b.c": FIXED})
    too_long = repo.git("hash-object", "-w", "--stdin", stdin=b"1\n")
    listing = repo.git("ls-tree", fix) + f"\n100644 blob {too_long}\t{'z' * 300}\n"
    fix = repo.git("commit-tree", repo.git("mktree", stdin=listing.encode()), "-p", "HEAD", "-mx")
    before = repo.snapshot()
    job = executors.start(repo, fix)
    with refused("ENVIRONMENT", "too long"):
        finish(job)
    assert repo.snapshot() == before
    assert not os.path.lexists(repo.path / ".git/index.lock")
    assert finish(job, "needs_human")["outcome"]["patches"]


@pytest.mark.parametrize("operation", ["merge", "cherry-pick", "rebase"])
def test_an_operation_under_way_is_refused(repo, executors, operation):
    fix = conflicting_fix(repo)
    repo.git(operation, "main", check=False)
    with refused("BAD_WORKSPACE", f"a {operation} is under way"):
        executors.start(repo, fix)


def test_a_folder_that_is_no_repository(repo, executors):
    fix = clean_fix(repo, {"inner/b.c": FLAWED})
    for name, problem in (("inner", "not the top of"), ("absent", "does not exist")):
        with refused("BAD_WORKSPACE", problem):
            executors.start(Repo(repo.path / name), fix)
