"""Where an edit has no sure place, the findings still say what this result did."""

import pytest

from backporter_executor.base.findings import Finding, in_reading_order, shortened
from support.dialects import ABOVE, BELOW, CHECK, DIALECTS, FLAWED, MENDED, each_language

OWN = "prepare_slots(data)"  # only the stable code has it, just where the check goes
STABLE = [*ABOVE, OWN, *BELOW]
COPY, *REST = BELOW

# The result's statements, the first finding's code, and words of its message.
RESULTS = {
    "right": ([*ABOVE, CHECK, OWN, *BELOW], "UNSURE_PLACE", "before or after"),
    "upstream's side alone": (MENDED, "EXTRA_EDIT", "removes `prepare_slots("),
    "no check": ([*ABOVE, OWN, *BELOW, "sync_all()"], "MISSING_EDIT", "size >= "),
    "weaker": ([*ABOVE, "if size > room", OWN, *BELOW], "DIFFERENT_EDIT", "`>` for `>=`"),
    "late": ([*ABOVE, OWN, COPY, CHECK, *REST], "MOVED_EDIT", "comes after `copy_bytes("),
    "more": ([*ABOVE, CHECK, OWN, *BELOW, "sync_all()"], "EXTRA_EDIT", "adds `sync_all()"),
}


def findings(judge, dialect, *bodies):
    versions = (dialect.program(store=body) for body in bodies)
    found = judge.findings(*versions, path=dialect.path)
    return [each for each in found if each.about_code and each.code != "MISSING_NAME"]


@each_language
@pytest.mark.parametrize("case", RESULTS)
def test_the_first_finding_tells_what_the_result_did(judge, dialect, case):
    result, code, words = RESULTS[case]
    first = findings(judge, dialect, FLAWED, MENDED, STABLE, result)[0]
    assert first.code == code
    assert words in first.message


@each_language
def test_a_statement_that_upstream_removes_and_the_result_keeps(judge, dialect):
    fixed, stable = [*ABOVE, "sync_all()", *REST], [*ABOVE, COPY, "note_size(size)", *REST]
    kept = findings(judge, dialect, FLAWED, fixed, stable, [*ABOVE, "sync_all()", *stable[3:]])
    assert [each.code for each in kept] == ["MISSING_EDIT"]
    assert "keeps `copy_bytes(" in kept[0].message


def test_lost_code_comes_first_and_one_cause_is_one_finding(judge):
    def body(word, own):
        return [f'say("{word}")', *ABOVE, f'warn("{word}")', *own, *BELOW]

    own = [OWN, "open_log()", "note_size(size)", "sync_all()", "close_log()"]
    versions = FLAWED, body("full", []), [*ABOVE, *own, *BELOW], body("Full", [])
    (finding,) = findings(judge, DIALECTS[0], *versions)
    lost, _, spelled = finding.message.partition("does not; ")
    assert "`note_size(size);` and 2 more" in lost
    assert "likewise at line 6" in spelled


def test_an_edit_to_a_function_that_is_gone_is_set_beside_its_like(judge):
    c, others = DIALECTS[0], ["open_log()", "sync_all()", "close_log()", "reset_all()"]
    upstream = c.program(store=FLAWED), c.program(store=MENDED)
    stable = c.program(put=[*others, COPY]), c.program(put=[*others, "if size > room", COPY])
    (finding,) = judge.findings(*upstream, *stable)
    assert finding.code == "DIFFERENT_EDIT"
    assert "the edit that upstream makes in store, which it lacks" in finding.message


def test_a_list_that_is_cut_says_so():
    remark = Finding("DOCS_DROPPED", "NEWS", "left out", about_code=False)
    doubts = [Finding("UNSURE_PLACE", f"{n}.c", "differs") for n in range(8)]
    name = Finding("MISSING_NAME", "z.c", "unknown")
    ordered = in_reading_order([remark, *doubts, name, name])
    assert ordered == [name, *doubts, remark] == shortened(ordered, 10)
    *shown, more = shortened(ordered, 3)
    assert (shown, more.code, more.about_code) == (ordered[:2], "MORE_FINDINGS", True)
    assert more.message.startswith("8 more findings are not listed, in 1.c, 2.c")
    assert more.message.endswith("and 3 more files")


@pytest.mark.parametrize(
    ("path", "file", "test"),
    [
        ("tests/test_a.py", "{}", "{}def {}():\n    pass\n"),
        ("src/test/ATest.java", "class ATest {{\n{}}}\n", "{}void {}() {{ }}\n"),
        ("tests/a.test.ts", "class A {{\n{}}}\n", "{}{}() {{ }}\n"),
        ("tests/a.rs", "{}", "{}fn {}() {{ }}\n"),
    ],
)
def test_a_new_test_that_takes_an_older_ones_attribute(judge, path, file, test):
    mark = "#[slow]\n" if path.endswith(".rs") else "@slow\n"

    def tree(body, *tests):
        text = file.format("".join(test.format(*each) for each in tests))
        return {"store.c": DIALECTS[0].program(store=body), path: text}

    old, new = tree(FLAWED, (mark, "read")), tree(MENDED, (mark, "read"), ("", "limit"))
    assert not judge.codes(old, new, old, tree(MENDED, ("", "limit"), (mark, "read")))
    assert judge.codes(old, new, old, tree(MENDED, (mark, "limit"), ("", "read"))) == {"EXTRA_EDIT"}


@pytest.mark.parametrize(
    ("theirs", "ours", "is_first"),
    [
        ("size > 8 && room", "(size > 8) && room", False),
        ("(out || data) && room", "out || data && room", True),
    ],
)
def test_brackets_are_read_last_unless_they_regroup(judge, theirs, ours, is_first):
    fixed, result = [f"if {theirs}", *FLAWED], [f"if {ours}", *FLAWED, "sync_all()"]
    found = findings(judge, DIALECTS[0], FLAWED, fixed, FLAWED, result)
    assert found[0 if is_first else 1].code == "DIFFERENT_EDIT"


@pytest.mark.parametrize(("indent", "codes"), [("    ", set()), ("  ", {"BROKEN_SYNTAX"})])
def test_a_carried_test_must_leave_its_file_valid(judge, indent, codes):
    def tree(body, more):
        test = f"def test_a():\n    assert 1\n{more}"
        return {"store.c": DIALECTS[0].program(store=body), "tests/test_a.py": test}

    old, new = tree(FLAWED, ""), tree(MENDED, "    assert 2\n")
    assert judge.codes(old, new, old, tree(MENDED, f"{indent}assert 3\n")) == codes


@pytest.mark.parametrize(("step", "is_first"), [("wipe(out)", True), ("log_debug(out)", False)])
def test_a_step_that_is_left_out_is_read_before_a_name_that_lacks(judge, step, is_first):
    start = ["wipe(data)", "log_debug(data)", *FLAWED]
    made = ["is_new(data)", *start]
    versions = (DIALECTS[0].program(store=each) for each in (start, [*made, step], start, made))
    codes = [each.code for each in judge.findings(*versions)]
    assert codes == sorted(["MISSING_EDIT", "MISSING_NAME"], reverse=not is_first)
