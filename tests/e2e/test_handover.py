"""A person who is needed gets commands that continue the work. These tests run them."""

import os
import shlex
import subprocess

import pytest

from support import flawed
from support.cli import Cli
from support.fixes import conflicting_fix
from support.repos import GIT_ENV

RESOLVE = f"grep -q '^<<<<<<<' {flawed.SOURCE} && printf %s \"$RESOLVED\" > {flawed.SOURCE}"


@pytest.fixture
def cli(tmp_path):
    return Cli(tmp_path / "it's a folder")


def follow(result, by_hand=RESOLVE):
    script = "\n".join(step["command"] or by_hand for step in result["next_steps"])
    env = {key: value for key, value in GIT_ENV.items() if "AUTHOR" not in key}
    env["RESOLVED"] = flawed.RESOLVED
    subprocess.run(["sh", "-exc", script], env=env, cwd="/", check=True)


def test_a_series_that_conflicts_in_the_middle(cli, repo):
    root = repo.commit({flawed.SOURCE: flawed.BASE, "a.py": "a = 1\n", "b.py": "b = 1\n"})
    first = repo.commit({"a.py": "a = 2\n"}, "Prepare")
    second = repo.commit({flawed.SOURCE: flawed.FIXED}, flawed.MESSAGE)
    third = repo.commit({"b.py": "b = 2\n"}, "Follow up")
    repo.git("checkout", "-q", "-b", "stable", root)
    repo.commit({flawed.SOURCE: flawed.REWRITTEN})
    before = repo.snapshot()

    done = cli.backport(repo, first, "--fix", second, "--fix", third, "--no-rules")

    result = done.result
    assert (done.status, result["status"], result["code"]) == (1, "needs_human", "CONFLICT")
    assert result["assurance"] is None and repo.snapshot() == before
    [conflict] = result["conflicts"]
    assert conflict["path"] == flawed.SOURCE and "LIMIT" in conflict["regions"][0]["theirs"]
    assert all(step["command"] in done.stderr for step in result["next_steps"] if step["command"])

    follow(result)
    assert repo.git("log", "-3", "--format=%an: %s").splitlines() == [
        "Upstream: Follow up",
        "Upstream: Bound the size",
        "Upstream: Prepare",
    ]
    files = [repo.read(name).decode() for name in ("a.py", flawed.SOURCE, "b.py")]
    assert files == ["a = 2\n", flawed.RESOLVED, "b = 2\n"]
    assert repo.git("status", "--porcelain") == ""


def test_pasting_all_the_steps_commits_no_markers(cli, repo):
    name = os.fsdecode(b"caf\xe9.c")  # which no step can spell
    fix = conflicting_fix(repo, path=name)
    head = repo.head
    with pytest.raises(subprocess.CalledProcessError):
        follow(cli.backport(repo, fix, "--no-rules").result, by_hand="true")
    assert repo.head == head and b"<<<<<<<" in repo.read(name)


def test_work_for_a_new_branch_leaves_the_checkout_alone(cli, repo):
    fix = flawed.conflicting(repo)
    head = repo.head
    follow(cli.backport(repo, fix, "--no-rules", "--branch", "fixed").result)
    assert repo.head == head
    assert repo.raw("show", f"fixed:{flawed.SOURCE}").decode() == flawed.RESOLVED


def test_a_file_that_the_fix_deletes(cli, repo):
    base = {flawed.SOURCE: flawed.BASE, "b.py": "b = 1\n"}
    change = {flawed.SOURCE: None, "b.py": "b = 2\n"}
    fix = repo.diverge(base, change, {flawed.SOURCE: flawed.REWRITTEN})
    follow(cli.backport(repo, fix, "--no-rules").result, by_hand=f"rm {flawed.SOURCE}")
    assert repo.git("ls-files") == "b.py" and repo.git("status", "--porcelain") == ""


def test_a_failed_check_hands_over_the_commit_and_the_error(cli, repo):
    fix = flawed.clean(repo)
    build = f"if grep -q 'min(' {flawed.SOURCE}; then echo 'error: no min here'; exit 4; fi"
    done = cli.backport(repo, fix, "--build", build)
    assert (done.status, done.result["code"]) == (1, "CHECK_FAILED")
    assert done.result["checks"]["build"] == "failed" and "no min here" in done.stderr
    follow(done.result)
    assert repo.tree == done.result["tree"]


def test_a_missing_commit_is_named_with_a_command_that_works(cli, repo):
    root = repo.commit({flawed.SOURCE: flawed.REWRITTEN})
    earlier = repo.commit({flawed.SOURCE: flawed.BASE}, "Count with len")
    fix = repo.commit({flawed.SOURCE: flawed.FIXED}, flawed.MESSAGE)
    repo.git("checkout", "-q", "-b", "stable", root)

    result = cli.backport(repo, fix, "--no-rules").result
    assert [each["subject"] for each in result["missing_commits"]] == ["Count with len"]
    assert result["fix_order"] == [earlier, fix]

    again = cli.in_process(*shlex.split(result["retry_command"])[1:])
    assert (again.status, again.result["resolved_by"]) == (0, "merge")
    assert repo.read(flawed.SOURCE).decode() == flawed.FIXED
