"""What a maintainer would do about a conflict, each in one call."""

import pytest

from support.executor import finish, refused, replace, resolve
from support.fixes import FIXED, FLAWED, RESOLUTION, RESOLVED, STABLE, conflicting_fix, source

BUILDS = {"build": "true"}


def settle(job, *resolutions, note="", **more):
    return job.call("resolve_conflicts", {"resolutions": resolutions, "note": note, **more})


def message(repo):
    return " ".join(repo.git("log", "-1", "--format=%B").split())


def test_sides_whole_files_and_other_edits_are_settled_together(repo, executors):
    names = ["a.c", "b.c", "gone.c"]
    stable = {"a.c": STABLE, "b.c": STABLE, "gone.c": None}
    old, new = (
        {"a.c": text, "b.c": text, "gone.c": f"int n = {len(text)};\n"} for text in (FLAWED, FIXED)
    )
    fix = repo.diverge(old, new, stable)
    job = executors.start(repo, fix, no_rules=True)
    sides = [{"path": name, "take": "theirs" if name == "b.c" else "ours"} for name in names]
    edit = {"path": "a.c", "old_text": "n + 1", "new_text": "n < 64 ? n + 1 : 0"}
    assert "MISSING_EDIT in gone.c" in settle(job, *sides, edits=[edit])["position"]["second_look"]
    finish(job)
    assert (repo.read("a.c").decode(), repo.read("b.c").decode()) == (RESOLVED, FIXED)
    assert not (repo.path / "gone.c").exists()


@pytest.mark.parametrize("keeps", [False, True])
def test_a_stable_line_that_is_dropped_gets_a_second_look(repo, executors, keeps):
    audit = "    audit(n);\n"
    stable = FLAWED.replace("    return", f"{audit}    return")
    job = executors.start(
        repo, repo.diverge({"a.c": FLAWED}, {"a.c": FIXED}, {"a.c": stable}), no_rules=True
    )
    position = resolve(job, audit * keeps + "    return n < 64 ? n : 0;\n")["position"]
    assert ("`audit(n);` in a.c" in position.get("second_look", "")) != keeps


def test_an_answer_must_say_one_thing(repo, executors):
    job = executors.start(repo, conflicting_fix(repo), no_rules=True)
    for answer, problem in [
        ({"region": 1}, "missing argument resolutions.0..text"),
        ({"region": 1, "text": "x", "take": "ours"}, "not both"),
        ({"take": "suggestion"}, "has no suggestion"),
    ]:
        with refused("INVALID_ARGUMENT", problem):
            settle(job, {"path": "a.c", **answer})


def test_a_suggestion_is_taken(repo, executors):
    old = "void run(int size)\n{\n    begin(size);\n    copy(size);\n    end();\n}\n"
    guard, drift = "    if (size > 8)\n        return;\n", "    size *= 2;\n"
    sides = [{"a.c": old.replace("    copy", f"{more}    copy")} for more in ("", guard, drift)]
    job = executors.start(repo, repo.diverge(*sides))
    [region] = job.applied.position.conflicts.files[0].regions
    settle(job, {"path": "a.c", "region": 1, "take": "suggestion"})
    assert region.suggestions[0].text in job.call("read_file", {"path": "a.c"})["text"]


@pytest.fixture
def chain(repo):
    """Two commits that the fix builds on, the fix, and its correction."""
    root = repo.commit({"a.c": FLAWED, "other.c": FLAWED})
    commits = [
        repo.commit({"a.c": source("n + 2"), "other.c": STABLE}, "First"),
        repo.commit({"a.c": STABLE}, "Second"),
        repo.commit({"a.c": RESOLVED}, "Bound"),
    ]
    commits.append(
        repo.commit({"a.c": RESOLVED.replace("64", "63")}, f"Mend\n\nFixes: {commits[2]}")
    )
    repo.git("checkout", "-q", "-b", "stable", root)
    return commits


def test_prerequisites_and_a_follow_up_come_in_cut_to_the_scope(repo, executors, chain):
    *earlier, fix, later = chain
    job = executors.start(repo, fix, workspace=BUILDS, no_rules=True)
    reply = job.call("pick_commits", {"revisions": earlier})
    assert reply["checks"][0]["state"] == "passed"
    assert "MENDED_UPSTREAM" in str(reply["position"]["findings"])
    assert "MENDED_UPSTREAM" not in str(job.call("pick_commits", {"revisions": [later]}))
    assert finish(job)["outcome"]["assurance"] == "review"
    assert repo.git("log", "-4", "--format=%s").split() == ["Mend", "Bound", "Second", "First"]
    assert repo.read("other.c").decode() == FLAWED
    assert "left out its changes to other.c" in repo.git("log", "-1", "HEAD~3")


def test_a_prerequisite_that_conflicts_is_settled_and_the_rest_go_on(repo, executors, chain):
    _, second, fix, later = chain
    job = executors.start(repo, fix, no_rules=True)
    with refused("INVALID_ARGUMENT", "leave it out"):
        job.call("pick_commits", {"revisions": [second, "fix1"]})
    assert (
        "Second" in job.call("pick_commits", {"revisions": [second, later]})["position"]["picking"]
    )
    job.call("git_cherry_pick_abort")
    assert "Bound" in job.call("git_cherry_pick_start", {"revision": "fix1"})["position"]["picking"]
    job.call("pick_commits", {"revisions": [second]})
    position = settle(job, {"path": "a.c", "take": "theirs"})["position"]
    assert position["fixes"][0]["state"] == "recorded"


def test_a_clean_pick_needs_no_call_to_build(repo, executors, chain):
    job = executors.start(
        repo, chain[1], workspace=BUILDS | {"allow": ["*"]}, allow=["other.c"], no_rules=True
    )
    job.call("git_cherry_pick_abort")
    for revision in chain[0], "fix1":
        job.call("git_cherry_pick_start", {"revision": revision})
    assert finish(job)["outcome"]["checks"][0]["state"] == "passed"


def test_a_file_is_granted_only_by_the_operators_rules(repo, executors):
    fix = conflicting_fix(repo, dict.fromkeys(["b.h", "dirty.h", "key.h", "c.c"], "1\n"))
    (repo.path / "dirty.h").write_text("2\n")
    job = executors.start(repo, fix, workspace={"allow": ["*.h"], "protected": ["key.h"]})
    for path, code in ("c.c", "FORBIDDEN"), ("key.h", "FORBIDDEN"), ("dirty.h", "LOCAL_CHANGES"):
        with refused(code):
            job.call("request_file", {"path": path, "reason": ""})
    with refused("OUT_OF_SCOPE"):
        replace(job, "1", "3", "b.h")
    assert job.call("request_file", {"path": "b.h", "reason": ""}) == {"scope": ["a.c", "b.h"]}
    replace(job, "1", "3", "b.h")
    resolve(job, RESOLUTION)
    assert "b.h" in [each.get("path") for each in finish(job)["outcome"]["findings"]]
    assert repo.read("b.h") == b"3\n"


def test_the_call_that_a_refused_done_advises_works(repo, executors):
    job = executors.start(repo, conflicting_fix(repo))
    job.call("write_file", {"path": "a.c", "content": FIXED})
    job.call("git_stage", {"paths": ["a.c"]})
    job.call("write_file", {"path": "a.c", "content": RESOLVED})
    assert finish(job)["obstacles"][0].endswith("call resolve_conflicts with no resolutions")
    settle(job)
    assert finish(job)["outcome"]["status"] == "done"


TWO_FUNCTIONS = """\
int first(struct box *BOX, int at)
{
    note(BOX);
    BOX->seen = at;
    return BOX->slots[at];
}

/* One. */
/* Two. */
/* Three. */

"""


@pytest.mark.parametrize("is_undone", [False, True])
def test_the_message_has_every_note_and_then_the_adaptations_that_survive(
    repo, executors, is_undone
):
    theirs, ours = (TWO_FUNCTIONS.replace("BOX", name) for name in ("crate", "b"))
    fixed = theirs.replace("= at;", "= at + 1;") + FIXED
    job = executors.start(
        repo, repo.diverge({"a.c": theirs + FLAWED}, {"a.c": fixed}, {"a.c": ours + STABLE})
    )
    claim = job.applied.position.adaptations[0].message
    settle(job, note="First. " + "Long. " * 500)
    edits = [{"path": "a.c", "old_text": "at + 1", "new_text": "at"}] * is_undone
    settle(job, {"path": "a.c", "region": 1, "text": RESOLUTION}, note="Second.", edits=edits)
    job.call("git_amend", {"paths": [], "message_mode": "append", "message": "Third."})
    reported = finish(job)["outcome"].get("adaptations", [])
    _, found, rest = message(repo).partition(f"tree: - First. {'Long. ' * 500}- Second. - Third.")
    assert found and (claim in rest) == bool(reported) == (not is_undone)
