"""Later commits that rewrite a fix without naming it, or name only its pull request."""

import pytest

from backporter_executor.fixes.model import Fix
from backporter_executor.history.followups import later_commits
from backporter_executor.history.rewrites import SOON_SECONDS
from support.executor import finish

FLAWED = """\
int other(int size)
{
    return 0;
}

int store(char *slot, int size)
{
    int used = size;
    slot[used] = 0;
    return used;
}
"""
CHECK = "    if (used > 16)\n        return 0;\n"
FIXED = FLAWED.replace("    slot[", CHECK + "    slot[")
MENDED = FIXED.replace("> 16", "> 15")
EXTENDED = MENDED + "".join(f"int feature{n};\n" for n in range(9))


def commit_at(repo, seconds, files, message):
    repo.commit(files, message)
    text = repo.git("cat-file", "commit", "HEAD").splitlines()
    dated = [f"committer C <c@x.test> {seconds} +0000" if "committer" in x else x for x in text]
    stdin = "\n".join([*dated, ""]).encode()
    repo.git("reset", "-q", repo.git("hash-object", "-tcommit", "-w", "--stdin", stdin=stdin))
    return repo.head


def found_after(repo, store, files, message, fix_message="Bound the size", delay=60):
    start = 2_000_000_000
    base = commit_at(repo, start, {"a.c": FLAWED}, "Base")
    oid = commit_at(repo, start + 1, {"a.c": FIXED}, fix_message)
    later = commit_at(repo, start + delay, files, message.format(oid))
    fix = Fix(store.commit(oid).author, fix_message, oid, base)
    found = later_commits(store, fix, [later], [fix])
    assert all(each.commit == later and later[:12] in each.message for each in found)
    return [(each.code, each.about_code) for each in found]


@pytest.mark.parametrize(
    ("text", "subject", "is_correction"),
    [
        (MENDED, "Adjust", True),
        (EXTENDED, "Fix the bound, and more", True),
        (EXTENDED, "Add features", False),
        (EXTENDED + "int more;\n" * 20, "Fix another thing", False),
        (FIXED.replace("16", "16u"), "Fix a compiler warning", False),
        (FIXED.replace("16", "(int)16"), "Add a cast", False),
    ],
)
def test_a_rewrite_of_the_fixs_statements(repo, store, text, subject, is_correction):
    expected = [("REWRITTEN_UPSTREAM", is_correction)]
    assert found_after(repo, store, {"a.c": text}, subject) == expected


def test_taking_the_fix_away_is_a_revert_in_any_words(repo, store):
    assert found_after(repo, store, {"a.c": FLAWED}, "Back out") == [("REVERTED_UPSTREAM", True)]


def test_the_rewritten_statement_is_quoted_as_text(repo, store):
    fixed = FLAWED.replace("    slot[", '    warn(slot, "zu groß");\n    slot[')
    base = commit_at(repo, 2_000_000_000, {"a.c": FLAWED}, "Base")
    oid = commit_at(repo, 2_000_000_001, {"a.c": fixed}, "Warn")
    later = commit_at(repo, 2_000_000_002, {"a.c": fixed.replace("warn(", "fail(")}, "Fail")
    fix = Fix(store.commit(oid).author, "Warn", oid, base)
    (found,) = later_commits(store, fix, [later], [fix])
    assert 'rewrites `warn(slot, "zu groß");` of this fix' in found.message


@pytest.mark.parametrize(
    "files",
    [
        {"a.c": FIXED.replace(CHECK, "    if (used>16) { /* full */\n\treturn 0;\n    }\n")},
        {"a.c": None, "b.c": FIXED},
        {"a.c": FIXED.replace("return 0", "return 1", 1)},
    ],
    ids=["reformat", "move", "the same line elsewhere"],
)
def test_what_is_no_rewrite(repo, store, files):
    assert found_after(repo, store, files, "Fix something") == []


def test_a_rewrite_long_after_is_ordinary_work(repo, store):
    assert found_after(repo, store, {"a.c": MENDED}, "Fix it", delay=SOON_SECONDS + 9) == []


def test_a_reformat_that_names_the_fix_only_informs(repo, store):
    files = {"a.c": FIXED.replace("    ", "\t")}
    assert found_after(repo, store, files, "Indent {}") == [("FOLLOW_UP", False)]


@pytest.mark.parametrize(
    ("fix_message", "message", "is_named"),
    [
        ("Bound the size (#12)", "Handle what #12 missed (#15)", True),
        ("Bound it\n\nCloses #12", "More\n\nSee https://forge.test/a/b/pull/12", True),
        ("Bound the size (#12)", "Handle what #123 missed", False),
        ("Bound it\n\nCloses #12", "The second part\n\nCloses #12", False),
        ("Bound the size (#12)", "[1.x] Bound the size (#12) (#13)", False),
    ],
)
def test_a_fix_is_named_by_its_pull_request(repo, store, fix_message, message, is_named):
    found = found_after(repo, store, {"b.c": "int b;\n"}, message, fix_message)
    assert found == [("FOLLOW_UP", True)] * is_named


def test_a_backport_that_names_its_fix_is_no_follow_up(repo, store):
    base = repo.commit({"a.c": FLAWED})
    oid = repo.commit({"a.c": FIXED})
    repo.git("checkout", "-q", "-b", "older", base)
    copy = repo.commit({"a.c": FIXED}, f"The stable version of {oid}")
    fix = Fix(store.commit(oid).author, "Change", oid, base)
    assert later_commits(store, fix, [oid, copy], [fix]) == []


@pytest.mark.parametrize(("limit", "assurance"), [(16, "review"), (15, "equivalent")])
def test_a_correction_that_the_tree_has_is_not_asked_for(repo, executors, limit, assurance):
    text = "int limit(void)\n{\n    return %d;\n}\n"
    fix = repo.diverge({"a.c": FLAWED, "b.c": text % 16}, {"a.c": FIXED}, {"b.c": text % limit})
    repo.git("checkout", "-q", "main")
    repo.commit({"b.c": text % 15}, f"Lower the limit to suit {fix}")
    repo.git("checkout", "-q", "stable")
    assert finish(executors.start(repo, fix))["outcome"]["assurance"] == assurance
