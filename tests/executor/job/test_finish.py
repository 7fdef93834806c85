import json

import pytest

from backporter_api.v1 import executor_pb2 as pb
from support.executor import amend, finish, refused, replace, resolve
from support.fixes import FIXED, FLAWED, RESOLUTION, STABLE, clean_fix, conflicting_fix, series

NO_TYPO = {"build": "! grep -n typo a.c"}


def checks(outcome):
    return {check["check"]: check["state"] for check in outcome["checks"]}


def test_a_check_that_did_not_run_is_not_shown_as_passed(repo, executors):
    job = executors.start(repo, clean_fix(repo), workspace=NO_TYPO)
    outcome = finish(job)["outcome"]
    assert (outcome["status"], outcome["assurance"]) == ("done", "equivalent")
    assert checks(outcome) == {"build": "passed", "test": "not_run", "reproducer": "not_run"}
    assert (outcome["commit"], outcome["tree"]) == (repo.head, repo.tree)
    trusted = json.loads(job.read_artifact("trusted-git-state.json"))
    assert [run["tree"] for run in trusted["evidence"]] == [repo.tree]


def test_an_edit_outdates_a_build_and_an_amend_does_not(repo, executors):
    job = executors.start(repo, clean_fix(repo), workspace=NO_TYPO)
    replace(job, "64", "typo")
    amend(job)
    assert finish(job)["obstacles"] == ["these files have not been built: call build_recipe"]
    assert job.call("build_recipe")["checks"][0]["state"] == "failed"
    assert "build check exited with 1" in finish(job)["obstacles"][0]
    with refused("INVALID_ARGUMENT", "unknown argument clean"):
        job.call("build_recipe", {"clean": True})
    replace(job, "typo", "32")
    assert job.call("build_recipe")["checks"][0]["state"] == "passed"
    amend(job)
    assert finish(job)["outcome"]["status"] == "done"


def test_done_runs_the_tests_on_the_built_tree(repo, executors):
    workspace = {"build": "cp a.c built", "test": "! grep 'n + 1 : 0' built"}
    job = executors.start(repo, conflicting_fix(repo), workspace=workspace)
    assert resolve(job, RESOLUTION)["checks"][0]["state"] == "passed"
    reply = finish(job)
    assert checks(reply) == {"build": "passed", "test": "failed"}
    assert "outcome" not in reply
    assert finish(job, "needs_human")["outcome"]["code"] == "CHECK_FAILED"


@pytest.mark.parametrize(
    ("build", "need", "code"),
    [("false", pb.NEED_PERSON, "BASE_BROKEN"), ("! grep 64 a.c", pb.NEED_REPAIR, "CHECK_FAILED")],
)
def test_a_failure_is_tried_on_the_base(repo, executors, build, need, code):
    job = executors.start(repo, clean_fix(repo), workspace={"build": build})
    before = repo.snapshot()
    assert job.applied.need == need
    outcome = finish(job, "needs_human")["outcome"]
    assert (outcome["code"], len(outcome["patches"])) == (code, 1)
    assert "assurance" not in outcome
    assert repo.snapshot() == before


def test_an_early_error_in_a_long_log_is_shown(repo, executors):
    build = "grep -q 64 a.c || exit 0; echo 'a.c:3:5: error: first'; seq 20000; exit 2"
    job = executors.start(repo, clean_fix(repo), workspace={"build": build})
    (result,) = job.applied.checks
    assert result.first_errors == "1|a.c:3:5: error: first"
    assert result.tail.endswith("20000")
    page = job.call("read_check_log", {"check": "build", "start_line": 401})
    assert page["lines"].startswith("401|400\n")
    assert (page["next_start_line"], page["total_lines"]) == (801, 20001)


@pytest.mark.parametrize(
    ("build", "generated", "state"),
    [
        ("if grep 64 a.c; then echo x >> b.h; fi", [], pb.CHECK_STATE_VOID),
        ("if grep 64 a.c; then echo x >> b.h; fi", ["*.h"], pb.CHECK_STATE_PASSED),
        ("echo x >> b.h", [], pb.CHECK_STATE_PASSED),
        ("echo x >> a.c", ["*"], pb.CHECK_STATE_VOID),
        ("ln a.c linked.c", [], pb.CHECK_STATE_PASSED),
    ],
)
def test_a_build_that_changes_tracked_files(repo, executors, build, generated, state):
    fix = clean_fix(repo, {"b.h": "1\n"})
    job = executors.start(repo, fix, workspace={"build": build, "generated": generated})
    assert job.applied.checks[0].state == state
    assert job.call("read_file", {"path": "a.c"})["text"] == FIXED
    assert ("outcome" in finish(job)) == (state == pb.CHECK_STATE_PASSED)
    assert repo.read("b.h") == b"1\n"


def test_a_build_cannot_commit_or_move_a_tag(repo, executors):
    fix = clean_fix(repo)
    repo.git("tag", "original-version")
    base = repo.head
    who = "-c user.name=x -c user.email=x@x"
    build = f"git {who} commit -q --allow-empty -m planted && git tag -f original-version"
    job = executors.start(repo, fix, workspace={"build": build})
    assert finish(job)["outcome"]["status"] == "done"
    assert repo.git("rev-parse", "original-version", "HEAD^").split() == [base, base]


def test_no_change_at_all_is_never_done(repo, executors):
    job = executors.start(repo, conflicting_fix(repo))
    with refused("WRONG_STATE", "nothing has changed"):
        resolve(job, "    return n + 1;\n")
    job.call("git_cherry_pick_skip")
    assert "fix1 is not recorded" in finish(job)["obstacles"][0]


def test_a_fix_and_its_revert_are_never_done(repo, executors):
    root = repo.commit({"a.c": FLAWED})
    fixes = repo.commit({"a.c": FIXED}), repo.commit({"a.c": FLAWED})
    repo.git("checkout", "-q", "-b", "stable", root)
    job = executors.start(repo, *fixes)
    assert job.applied.need == pb.NEED_PERSON
    assert "changes nothing" in finish(job)["obstacles"][0]


@pytest.mark.parametrize(("reproducer", "status"), [("true", "already_applied"), ("false", None)])
def test_already_applied(repo, executors, reproducer, status):
    fix = repo.diverge({"a.c": FLAWED}, {"a.c": FIXED}, {"a.c": f"/* stable */\n{FIXED}"})
    before = repo.snapshot()
    job = executors.start(repo, fix, workspace={"reproducer": reproducer})
    assert finish(job).get("outcome", {}).get("status") == status
    assert repo.snapshot() == before


def test_a_fix_that_is_there_is_left_out_of_a_series(repo, executors):
    fixes = series(repo)
    repo.commit({"b.c": FIXED})
    outcome = finish(executors.start(repo, *fixes))["outcome"]
    assert [fix["state"] for fix in outcome["fixes"]] == ["recorded", "present", "recorded"]


@pytest.mark.parametrize("status", ["needs_human", "not_applicable"])
def test_giving_up_is_accepted_in_every_state(repo, executors, status):
    fix = conflicting_fix(repo)
    executor, before = executors.connect(repo, build="touch a.o; false"), repo.snapshot()
    steps = [lambda job: job.apply_fixes(), lambda job: resolve(job, RESOLUTION)]
    steps.append(lambda job: replace(job, "64", "32"))
    for count in range(len(steps) + 1):
        job = executor.open_job("w", [fix])
        for step in steps[:count]:
            step(job)
        assert finish(job, status)["outcome"]["status"] == status
        with refused("WRONG_STATE", "has ended"):
            finish(job)
    assert repo.snapshot() == before


@pytest.mark.parametrize(
    ("asked", "least", "status"),
    [
        ("review", "review", "done"),
        ("equivalent", "review", "needs_human"),
        ("review", "proven", "needs_human"),
    ],
)
def test_the_higher_of_two_requirements_gates_publishing(repo, executors, asked, least, status):
    fix = conflicting_fix(repo)
    level = f"ASSURANCE_{asked.upper()}"
    job = executors.start(repo, fix, workspace={"require": least}, require=level)
    resolve(job, RESOLUTION)
    outcome = finish(job)["outcome"]
    assert (outcome["status"], len(outcome["patches"])) == (status, 1)
    assert (repo.read("a.c").decode() == STABLE) == (status == "needs_human")


@pytest.mark.parametrize(
    ("reproducer", "assurance", "finding"),
    [
        ("grep 64 a.c", "proven", None),
        ("true", "equivalent", "REPRODUCER_PASSES_ON_BASE"),
        ("grep 64 a.c || no-such-program", "equivalent", "REPRODUCER_DID_NOT_RUN_ON_BASE"),
        ("sh poc.sh", "equivalent", "REPRODUCER_DID_NOT_RUN_ON_BASE"),
        ("sh tests/poc.sh", "equivalent", "REPRODUCER_PASSES_ON_BASE"),
    ],
)
def test_a_reproducer_must_fail_before_for_a_reason(
    repo, executors, reproducer, assurance, finding
):
    fix = repo.diverge(
        {"a.c": FLAWED}, {"a.c": FIXED, "poc.sh": "true\n", "tests/poc.sh": "true\n"}
    )
    outcome = finish(executors.start(repo, fix, workspace={"reproducer": reproducer}))["outcome"]
    codes = [each["code"] for each in outcome.get("findings", [])]
    assert (outcome["assurance"], codes) == (assurance, [finding] if finding else [])
