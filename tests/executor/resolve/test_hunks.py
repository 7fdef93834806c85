"""Placing the hunks of a patch that has no history."""

import pytest

CALLS = (
    "prepare(job)",
    "lock(job)",
    "load(job)",
    "copy(job, size)",
    "save(job)",
    "done(job)",
    "end()",
)
BODY = "".join(f"\t{call};\n" for call in CALLS)
FIXED = BODY.replace("\tcopy", "\tcheck(size);\n\tcopy")
TOP = "#include <job.h>\n\n"


def function(name, body=BODY):
    return f"void {name}(void)\n{{\n\tbegin();\n{body}}}\n\n"


def test_the_heading_tells_equal_code_apart(patch):
    stable = TOP + function("first") + function("second")
    carried = patch.file(function("second"), function("second", FIXED), stable)
    assert patch.text(carried) == TOP + function("first") + function("second", FIXED)


def test_drifted_code_under_the_heading_beats_equal_code_elsewhere(patch):
    drifted = function("second").replace("prepare(job)", "prepare(job, 0)")
    carried = patch.file(function("second"), function("second", FIXED), function("first") + drifted)
    assert patch.text(carried) == function("first") + drifted.replace(
        "\tcopy", "\tcheck(size);\n\tcopy"
    )


def test_equal_code_in_one_function_is_told_apart_by_its_line(patch):
    old, new = function("f", BODY + BODY), function("f", BODY + FIXED)
    assert patch.text(patch.file(old, new, old)) == new


@pytest.mark.parametrize("rules", [False, True])
@pytest.mark.parametrize(
    "stable",
    [TOP + function("one") + function("two"), function("f", "\tunrelated();\n")],
    ids=["ambiguous", "unfound"],
)
def test_a_hunk_with_no_sure_place_is_a_conflict(patch, stable, rules):
    carried = patch.file(function("f"), function("f", FIXED), stable, rules=rules)
    (sides,) = patch.regions(carried)
    assert b"\tcheck(size);\n" in sides.theirs and not sides.ours
    (change,) = carried.changes
    assert b"check(size)" in patch.store.read(change.new.oid)


def test_known_lines_are_the_hunks_own(patch):
    carried = patch.file(function("f"), function("f", FIXED), TOP + function("f"))
    (change,) = carried.changes
    ((start, end),) = change.known_lines
    lines = patch.store.read(change.old.oid).decode().splitlines(keepends=True)
    assert lines[start:end] == BODY.splitlines(keepends=True)[:6]
    assert change.headings == ("void f(void)",)


def test_a_hunk_that_ends_inside_a_docstring_leaves_the_file_whole(patch):
    start = "import re\n\nLIMIT = 100\nNAMES = ('first', 'second')\nPATTERN = re.compile('a*')\n"
    end = "\n\ndef find(page):\n    return PATTERN.findall(page)\n"
    old, stable = start + '"""\nWhat to find.\nAnd why.\n"""\n' + end, start + "# note\n" + end
    carried = patch.file(old, old.replace("a*", "a{,9}"), stable, "x.py")
    assert patch.text(carried, "x.py") == stable.replace("a*", "a{,9}")
