"""`not_applicable` needs upstream's history to show that the flaw is newer than the tree."""

import pytest
from msgspec.structs import replace

from backporter_executor.fixes.model import Change, Fix
from backporter_executor.history.came_later import absence_evidence

COPY = "    memcpy(out, in, size);\n"
OLD = f"""\
int store(char *out, const char *in, int size)
{{
    prepare_the_output(out);
{COPY}    return finish_the_output(out);
}}
"""
NEW = OLD.replace(COPY, "    if (size > 8)\n        return -1;\n" + COPY)
OTHER = "int other(void)\n{\n    return 0;\n}\n"
RESTYLED = "int put (char *out, char *s, int size)\n{\n  memcpy (out, s, size);\n  return 0;\n}\n"


def history(repo, store, *versions, message="Check the size"):
    """Commits each version, of which the last is the fix."""
    commits = [repo.commit(files, f"Step {n}") for n, files in enumerate(versions)]
    difference = store.diff(*(store.commit(oid).tree for oid in commits[-2:]))
    changes = [Change(path, path, path, *sides) for path, sides in difference.items()]
    return commits, Fix("", message.format(*commits), commits[-1], commits[-2]), changes


def evidence(repo, store, *versions):
    commits, fix, changes = history(repo, store, *versions)
    return absence_evidence(store, fix, changes, commits[0])


@pytest.mark.parametrize(("path", "rest"), [("a.c", OTHER), ("b.c", "")])
def test_the_commit_that_added_the_code_is_named(repo, store, path, rest):
    versions = {"a.c": OTHER, "NEWS": "store\n"}, {path: rest + OLD}, {path: rest + NEW}
    commits, fix, changes = history(repo, store, *versions)
    expected = f'store in {path}, which upstream added in {commits[1][:12]} ("Step 1")'
    assert expected in absence_evidence(store, fix, changes, commits[0])


def test_a_patch_needs_its_commit(repo, store):
    versions = {"a.c": OTHER}, {"a.c": OTHER + OLD}, {"a.c": OTHER + NEW}
    commits, fix, changes = history(repo, store, *versions)
    patch = replace(fix, parent="", patch="any")
    assert absence_evidence(store, patch, changes, commits[0])
    assert not absence_evidence(store, replace(patch, commit="0" * 40), changes, commits[0])


def test_code_that_the_stable_branch_had_and_lost_did_not_come_later(repo, store):
    versions = {"a.c": OTHER}, {"a.c": OTHER + OLD}, {"a.c": OTHER + NEW}
    commits, fix, changes = history(repo, store, *versions)
    repo.git("checkout", "-q", "-b", "older", commits[1])
    assert not absence_evidence(store, fix, changes, repo.commit({"a.c": OTHER}))


def test_a_history_that_starts_with_the_code_shows_nothing(repo, store):
    _, fix, changes = history(repo, store, {"a.c": OTHER + OLD}, {"a.c": OTHER + NEW})
    repo.git("checkout", "-q", "--orphan", "release")
    assert not absence_evidence(store, fix, changes, repo.commit({"a.c": OTHER}))


@pytest.mark.parametrize(
    "trace",
    [
        OLD,
        OLD.replace("store", "put"),
        "int store(void) { return 0; }\n",
        "void all(char *p) { prepare_the_output(p); finish_the_output(p); }\n",
    ],
)
def test_no_evidence_where_the_tree_has_a_trace(repo, store, trace):
    assert not evidence(repo, store, {"b.c": trace}, {"a.c": OLD}, {"a.c": NEW})


def test_no_evidence_where_the_function_replaced_older_code(repo, store):
    older = "void put(char *to)\n{\n    while (*to)\n        *to++ = getchar();\n}\n"
    assert not evidence(repo, store, {"a.c": older}, {"a.c": OLD}, {"a.c": NEW})


@pytest.mark.parametrize("replaces", [False, True])
def test_no_evidence_where_a_later_caller_gave_up_code_for_it(repo, store, replaces):
    call = "  store (out, s, size);\n"
    inline = "  memcpy (out, s, size);\n"
    caller = RESTYLED.replace(inline, call if replaces else inline + call)
    versions = {"put.c": RESTYLED}, {"a.c": OLD}, {"put.c": caller}, {"a.c": NEW}
    assert bool(evidence(repo, store, *versions)) != replaces


@pytest.mark.parametrize("is_dropped", [False, True])
@pytest.mark.parametrize(
    ("older", "added", "dropped"),
    [
        ({"a.c": RESTYLED}, {"a.c": RESTYLED + OLD}, {"a.c": OLD}),
        ({"store.pl": "sub put { }\n"}, {"a.c": OLD}, {"store.pl": None}),
    ],
    ids=["another style", "another language"],
)
def test_no_evidence_where_older_code_went_in_a_later_commit(
    repo, store, older, added, dropped, is_dropped
):
    versions = [older, added, *[dropped] * is_dropped]
    fixed = {"a.c": (added | versions[-1])["a.c"].replace(OLD, NEW)}
    assert bool(evidence(repo, store, *versions, fixed)) != is_dropped


@pytest.mark.parametrize(
    ("before", "after", "is_absent"),
    [
        ("int limit = 16;\n", "int limit = 8;\n", False),
        ("int sizes[] = {\n    16,\n};\n", "int sizes[] = {\n    8,\n};\n", False),
        ("#include <a.h>\n", "#include <b.h>\nint more;\n", True),
    ],
)
def test_an_edit_outside_functions_is_a_part_of_the_flaw(repo, store, before, after, is_absent):
    versions = ({"a.c": text} for text in (before, before + OLD, after + NEW))
    assert bool(evidence(repo, store, *versions)) == is_absent


def test_evidence_from_the_commit_that_the_fix_blames(repo, store):
    versions = {"a.c": OLD.replace(COPY, "")}, {"a.c": OLD}, {"a.c": NEW}
    commits, fix, changes = history(repo, store, *versions, message="Check\n\nFixes: {1}\n")
    assert f'{commits[1][:12]} ("Step 1")' in absence_evidence(store, fix, changes, commits[0])
    assert not absence_evidence(store, fix, changes, commits[1])
