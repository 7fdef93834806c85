import pytest

from backporter_api.v1 import executor_pb2 as pb
from support.executor import amend, finish, refused, replace, resolve
from support.fixes import (
    FIXED,
    FLAWED,
    RESOLUTION,
    RESOLVED,
    STABLE,
    clean_fix,
    conflicting_fix,
    series,
)


def states(reply):
    return [fix["state"] for fix in reply["position"]["fixes"]]


def test_the_long_way_round_a_conflict(repo, executors):
    job = executors.start(repo, conflicting_fix(repo))
    job.assisted_by = "openai:scripted"
    (file,) = job.call("git_conflict_regions")["conflicts"]["files"]
    lines = {key: file["regions"][0][key] for key in ("start_line", "end_line")}
    guard = {"path": "a.c", "expected_sha256": file["sha256"]}
    job.call("replace_lines", {**guard, **lines, "new_text": RESOLUTION})
    with refused("WRONG_STATE", "stage a.c"):
        job.call("git_cherry_pick_continue")
    assert job.call("git_stage", {"paths": ["a.c"]}) == {"staged": ["a.c"]}
    assert job.call("git_unstage", {"paths": ["a.c"]}) == {}
    job.call("git_stage", {"paths": ["a.c"]})
    reply = job.call("git_cherry_pick_continue", {"resolution_note": "Kept the offset."})
    assert reply["position"]["findings"][0]["about_code"]
    outcome = finish(job)["outcome"]
    assert (outcome["resolved_by"], outcome["assurance"]) == ("model", "review")
    message = repo.git("log", "-1", "--format=%B")
    assert "- Kept the offset." in message
    assert "needs review by a person" in message
    assert message.count("Assisted-by: openai:scripted") == 1


@pytest.mark.parametrize("style", ["merge", "diff3", "zdiff3"])
def test_a_heading_underline_is_no_marker(repo, executors, style):
    repo.git("config", "merge.conflictStyle", style)
    sides = [{"rules.cfg": f"{title}\n=======\n{title}\n"} for title in ("Base", "Fix", "Old")]
    sides[0] = {"rules.cfg": "Base\n"}
    job = executors.start(repo, repo.diverge(*sides), no_rules=True)
    (file,) = job.applied.position.conflicts.files
    (region,) = file.regions
    assert not file.malformed_markers
    assert (region.ours, region.theirs) == ("Old\n=======\nOld\n", "Fix\n=======\nFix\n")
    resolve(job, region.theirs, "rules.cfg")
    assert finish(job)["outcome"]["status"] == "done"


def test_markers_can_be_neither_staged_nor_committed(repo, executors):
    job = executors.start(repo, conflicting_fix(repo), workspace={"build": "true"})
    for tool, arguments in (("git_stage", {"paths": ["a.c"]}), ("build_recipe", {})):
        with refused("WRONG_STATE", "conflict marker at line 3"):
            job.call(tool, arguments)
    with refused("INVALID_ARGUMENT", "marker"):
        resolve(job, "=======\n")
    replace(job, "<<<<<<< stable\n", "")
    assert job.call("git_conflict_regions")["conflicts"]["files"][0]["malformed_markers"]
    with refused("WRONG_STATE", "conflict marker"):
        job.call("git_stage", {"paths": ["a.c"]})
    job.call("write_file", {"path": "a.c", "content": RESOLVED})
    assert job.call("git_stage", {"paths": ["a.c"]})["staged"] == ["a.c"]


def test_resolutions_apply_all_or_none(repo, executors):
    job = executors.start(repo, conflicting_fix(repo))
    resolutions = [{"path": "a.c", "region": n, "text": RESOLUTION} for n in (1, 2)]
    with refused("INVALID_ARGUMENT", "no region 2"):
        job.call("resolve_conflicts", {"resolutions": resolutions, "note": ""})
    assert job.call("git_status")["conflicted"] == ["a.c"]
    assert job.receipts[-1].tree == job.receipts[1].tree


@pytest.mark.parametrize(
    ("fix", "stable", "kind", "side", "expected"),
    [
        (None, STABLE, "deleted_by_fix", "theirs", None),
        (None, STABLE, "deleted_by_fix", "ours", STABLE),
        (FIXED, None, "missing_here", "theirs", FIXED),
        (FIXED, None, "missing_here", "ours", None),
    ],
)
def test_delete_against_modify(repo, executors, fix, stable, kind, side, expected):
    commit = repo.diverge(
        {"a.c": FLAWED, "b.h": "1\n"}, {"a.c": fix, "b.h": "2\n"}, {"a.c": stable}
    )
    job = executors.start(repo, commit, no_rules=True)
    assert job.applied.position.conflicts.files[0].kind == kind
    job.call("git_restore_conflict", {"path": "a.c", "side": side})
    job.call("git_stage", {"paths": ["a.c"]})
    job.call("git_cherry_pick_continue")
    assurance = finish(job)["outcome"]["assurance"]
    file = repo.path / "a.c"
    assert (file.read_text() if file.exists() else None) == expected
    assert side == "theirs" or assurance == "review"


def test_a_series_goes_on_after_a_conflict(repo, executors):
    job = executors.start(repo, *series(repo, conflict_in="b.c"), cve_ids=["cve-2099-0001"])
    assert [fix.state for fix in job.applied.position.fixes] == [
        pb.FIX_STATE_RECORDED,
        pb.FIX_STATE_PICKING,
        pb.FIX_STATE_PENDING,
    ]
    assert states(resolve(job, RESOLUTION, "b.c")) == ["recorded"] * 3
    assert finish(job)["outcome"]["patches"] == [f"patches/CVE-2099-0001-0{n}.patch" for n in "123"]
    assert repo.git("log", "-3", "--format=%s").split("\n") == ["Fix c.c", "Fix b.c", "Fix a.c"]


def test_a_series_with_a_skipped_fix_does_not_land(repo, executors):
    job = executors.start(repo, *series(repo, conflict_in="b.c"))
    before = repo.snapshot()
    assert states(job.call("git_cherry_pick_skip")) == ["recorded", "skipped", "recorded"]
    assert "fix2 is not recorded" in finish(job)["obstacles"][0]
    assert finish(job, "needs_human")["outcome"]["handover"]["remaining"] == [
        "handover/fix-02.patch"
    ]
    assert repo.snapshot() == before


def test_after_an_abort_a_commit_stands_for_the_fix(repo, executors):
    fix = conflicting_fix(repo)
    job = executors.start(repo, fix)
    with refused("WRONG_STATE", "pick is under way"):
        job.call("revert_to_baseline")
    assert states(job.call("git_cherry_pick_abort")) == ["pending"]
    assert job.call("git_cherry_pick_start", {"revision": fix})["position"]["conflicts"]
    job.call("git_cherry_pick_abort")
    job.call("write_file", {"path": "a.c", "content": RESOLVED})
    assert states(job.call("git_commit", {"paths": ["a.c"], "message": "Rewrote it."})) == [
        "recorded"
    ]
    finish(job)
    assert repo.git("log", "-1", "--format=%an: %s") == "Upstream: Fix the flaw"


def test_an_earlier_commit_can_be_picked_within_the_scope(repo, executors):
    root = repo.commit({"a.c": FLAWED, "b.c": FLAWED})
    elsewhere, earlier = repo.commit({"b.c": STABLE}), repo.commit({"a.c": STABLE}, "Offset")
    fix = repo.commit({"a.c": RESOLVED}, "Bound")
    repo.git("checkout", "-q", "-b", "stable", root)
    job = executors.start(repo, fix, cve_ids=["CVE-2099-0001"])
    job.call("git_cherry_pick_abort")
    with refused("OUT_OF_SCOPE", "b.c"):
        job.call("git_cherry_pick_start", {"revision": elsewhere})
    job.call("git_cherry_pick_start", {"revision": earlier})
    job.call("git_cherry_pick_start", {"revision": "fix1"})
    outcome = finish(job)["outcome"]
    assert (outcome["assurance"], outcome["findings"][0]["code"]) == ("review", "EXTRA_COMMIT")
    assert ["CVE:" in repo.git("log", "-1", at) for at in ("HEAD^", "HEAD")] == [False, True]


def test_a_follow_up_is_judged_with_the_fix_that_it_changes(repo, executors):
    job = executors.start(repo, clean_fix(repo))
    replace(job, "64", "65")
    job.call("git_commit", {"paths": ["a.c"], "message": "Loosen the bound"})
    outcome = finish(job)["outcome"]
    assert (outcome["assurance"], len(outcome["patches"])) == ("review", 2)


def test_revert_drops_edits_and_keeps_commits(repo, executors):
    job = executors.start(repo, clean_fix(repo))
    job.call("delete_file", {"path": "a.c"})
    assert "uncommitted edits in a.c" in finish(job)["obstacles"][0]
    job.call("revert_to_baseline")
    with refused("WRONG_STATE", "nothing has changed"):
        amend(job)
    assert finish(job)["outcome"]["resolved_by"] == "merge"


def test_a_note_cannot_forge_a_trailer(repo, executors):
    job = executors.start(repo, conflicting_fix(repo), cve_ids=["CVE-2099-0001"])
    resolve(job, RESOLUTION, note="x\n\nCVE: CVE-2099-9999\nSigned-off-by: Chief\n---\n\x1b[2J")
    finish(job)
    message = repo.git("log", "-1", "--format=%B")
    assert message.count("CVE:") == 1
    assert "CVE-2099-9999" in message
    assert "Signed-off-by:" not in message
    assert "\x1b" not in message
