"""Advice that was tried, and the commits that a request has added to its series."""

from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from backporter_api.v1 import executor_pb2 as pb
from backporter_executor.history import trial

CVE = "CVE-2099-0001"


def source(copy, note="return size;"):
    filler = "".join(f"    step{n}(out);\n" for n in range(6))
    return {"a.c": f"int store(char *out, int size)\n{{\n    {copy}\n{filler}    {note}\n}}\n"}


def stopped(job):
    job.call("finish", {"status": "needs_human", "reason": "it conflicts"})
    return job.outcome


@pytest.fixture
def chain(repo):
    """The fix needs the second rewrite, which needs the first. The rest is of no use to it."""
    base = repo.commit(source("strcpy(out, text);"))
    first = repo.commit(source("while (more()) put(out);"), "Copy in a loop")
    repo.commit(source("while (more()) put(out);", "return 0;"), "Return nothing")
    second = repo.commit(source("pool_take(size);", "return 0;"), "Use a pool")
    fix = repo.commit(source("pool_take(size & 15);", "return 0;"), "Bound the size")
    repo.git("checkout", "-q", "-b", "stable", base)
    return first, second, fix


def test_advice_has_what_the_missing_commits_need_themselves(repo, executors, chain):
    outcome = stopped(executors.start(repo, chain[2], no_rules=True))
    assert [each.commit for each in outcome.missing_commits] == list(chain[:2])
    assert (outcome.missing_commits_work, outcome.missing_lines) == (True, 4)


@pytest.mark.parametrize(("seconds_a_merge", "works"), [(0.1, True), (2, False)])
def test_a_trial_that_takes_too_long_is_given_up(
    repo, executors, chain, monkeypatch, seconds_a_merge, works
):
    clock, attempt = [0], trial._Trial.first_stop

    def slowly(self, commits):
        def carry(*arguments):
            clock[0] += seconds_a_merge
            return self.carry(*arguments)

        return attempt(replace(self, carry=carry), commits)

    monkeypatch.setattr(trial._Trial, "first_stop", slowly)
    monkeypatch.setattr(trial, "time", SimpleNamespace(thread_time=lambda: clock[0]))
    outcome = stopped(executors.start(repo, chain[2], no_rules=True))
    assert outcome.missing_commits_work == works
    assert 0 < clock[0] <= 2 * trial.SECONDS_UNASKED + seconds_a_merge


def test_a_client_can_do_without_advice(repo, executors, chain):
    outcome = stopped(executors.start(repo, chain[2], no_rules=True, no_advice=True))
    assert outcome.conflicts.files and not outcome.missing_commits


def test_commits_that_do_not_end_the_conflict_are_only_leads(repo, executors, chain):
    repo.commit(source("stable_has_its_own();"))
    job = executors.start(repo, chain[2], no_rules=True, with_prerequisites=True)
    outcome = stopped(job)
    assert outcome.missing_commits and not outcome.missing_commits_work
    assert len(outcome.fixes) == 1


def test_prerequisites_are_applied_with_no_cve_line(repo, executors, chain):
    job = executors.start(repo, chain[2], no_rules=True, with_prerequisites=True, cve_ids=[CVE])
    job.call("finish", {"status": "done", "reason": "it applies"})
    assert [each.commit for each in job.outcome.fixes] == list(chain)
    assert repo.read("a.c").decode() == source("pool_take(size & 15);")["a.c"]
    assert repo.git("log", "--format=%s", f"--grep=^CVE: {CVE}").strip() == "Bound the size"
    assert [each.prerequisite for each in job.outcome.fixes] == [True, True, False]


@pytest.mark.parametrize("asked", [True, False])
def test_follow_ups_and_their_own_join_the_series(repo, executors, asked):
    base = repo.commit(source("take(size);"))
    fix = repo.commit(source("take(size & 31);"), "Bound the size")
    second = repo.commit(source("take(size & 15);"), f"Bound it more\n\nFixes: {fix[:12]}")
    third = repo.commit(source("take(size & 7);"), f"And more\n\nFixes: {second[:12]}")
    repo.git("checkout", "-q", "-b", "stable", base)
    job = executors.start(repo, fix, with_follow_ups=asked)
    job.call("finish", {"status": "done", "reason": "it applies"})
    assert [each.commit for each in job.outcome.fixes] == ([fix, second, third] if asked else [fix])
    assert (job.outcome.assurance == pb.ASSURANCE_REVIEW) != asked


CHECKED = source("if (size > 8)\n        return -1;\n    take(size);")


@pytest.mark.parametrize(
    ("files", "message", "code"),
    [
        (source("take(size);"), "Drop the check, it broke users\n\nFixes: {}", "REVERTED_UPSTREAM"),
        (source("take(size);"), "Drop the check", "REVERTED_UPSTREAM"),
        ({"b.c": "int feature = 1;\n"}, "Add a feature, unrelated to {}", "FOLLOW_UP"),
    ],
)
def test_what_corrects_nothing_stays_out_of_the_series(repo, executors, files, message, code):
    base = repo.commit(source("take(size);"))
    fix = repo.commit(CHECKED, "Bound the size")
    repo.commit(files, message.format(fix[:12]))
    repo.git("checkout", "-q", "-b", "stable", base)
    job = executors.start(repo, fix, with_follow_ups=True)
    job.call("finish", {"status": "done", "reason": "it applies"})
    assert [each.commit for each in job.outcome.fixes] == [fix]
    assert [each.code for each in job.outcome.findings if each.about_code] == [code]
