"""One cause is one finding, and it still says all that differs."""

import pytest

from backporter_executor.semantics.quoting import quotation, quotation_beside
from support.dialects import ABOVE, BELOW, CHECK, DIALECTS, FLAWED, each_language

C = DIALECTS[0]
APART = ["open_log()", "note_size(size)", "sync_all()", "close_log()"]


def of_edits(judge, *versions, path="store.c"):
    found = judge.findings(*versions, path=path)
    return [each for each in found if each.code.endswith(("_EDIT", "_PLACE", "_BLOCK"))]


@each_language
def test_a_rewritten_place_is_one_finding(judge, dialect):
    fixed = [*ABOVE, CHECK, "clear_tail(out)", *BELOW]
    stable = [*ABOVE, "prepare_slots(data)", *BELOW]
    made = [*ABOVE, "if size > room", *BELOW]
    versions = (dialect.program(store=each) for each in (FLAWED, fixed, stable, made))
    (finding,) = of_edits(judge, *versions, path=dialect.path)
    assert finding.code == "EXTRA_EDIT"  # lost code is the gravest part
    for words in ("removes `prepare_slots(", "`>` for `>=`", "`clear_tail("):
        assert words in finding.message


@pytest.mark.parametrize(("between", "count"), [(APART[:1], 1), (APART, 2)])
def test_places_that_lie_apart_are_told_apart(judge, between, count):
    old, new = ([*between, *FLAWED], ["first(out)", *between, "second(out)", *FLAWED])
    made = ["first(data)", *between, "second(room)", *FLAWED]
    assert len(of_edits(judge, *(C.program(store=x) for x in (old, new, old, made)))) == count


@pytest.mark.parametrize(("other", "count"), [("if size > room", 1), ("if size == room", 2)])
def test_the_same_change_in_two_files(judge, other, count):
    def tree(one, two):
        return {
            "a.c": C.program(store=[*ABOVE, *one, *BELOW]),
            "b.c": C.program(put=[*ABOVE, *two, *BELOW]),
        }

    old = tree([], [])
    found = of_edits(judge, old, tree([CHECK], [CHECK]), old, tree(["if size > room"], [other]))
    assert len(found) == count
    assert ("likewise at b.c:5" in found[0].message) == (count == 1)


def test_no_part_is_lost_to_the_length_of_a_message(judge):
    calls = [f"take_the_next_step_{n}(out, data, %s)" for n in range(12)]
    new, made = ([each % f"{n}{x}" for n, each in enumerate(calls)] for x in ("0", "1"))
    found = of_edits(judge, *(C.program(store=FLAWED + x) for x in ([], new, [], made)))
    assert 1 < len(found) < len(calls)
    assert all(len(each.message) <= 600 for each in found)
    assert all(any(f"step_{n}(" in each.message for each in found) for n in range(12))


def test_an_unsure_place_in_a_test_hides_no_edit_that_differs(judge):
    stable = [*ABOVE, "prepare_slots(data)", *BELOW]
    fixed = [*ABOVE, 'say("full")', *BELOW]
    made = [*ABOVE, 'say("Full")', *stable[3:]]
    versions = C.program(store=FLAWED), C.program(store=fixed)
    versions += C.program(put=stable + APART), C.program(put=made + APART)
    assert "DIFFERENT_EDIT" in judge.codes(*versions, path="tests/store.c")


@pytest.mark.parametrize(
    ("theirs", "ours", "words"),
    [
        ("#ifdef A\n%s\n#endif", "#ifdef B\n%s\n#endif", "under `#ifdef B`, and upstream has it"),
        ("while (out) { %s }", "if (ready()) { %s }", "under `if(ready())`, and upstream has it"),
        ("if (out) a(); else { %s }", "if (b()) a(); else { %s }", "the `else` of `if(b())`"),
    ],
)
def test_another_block_is_named(judge, theirs, ours, words):
    bodies = (x % f"step(); store({n}); end();" for x in (theirs, ours) for n in ("8", "4"))
    (finding,) = of_edits(judge, *(f"void put(char *out) {{\n{x}\n}}\n" for x in bodies))
    assert finding.code == "OTHER_BLOCK"
    assert words in finding.message


def test_the_names_that_a_tree_lacks_are_told_once(judge):
    def tree(*calls):
        return {path: C.program(**{path[0]: [*calls, "return 0"]}) for path in ("a.c", "b.c")}

    old, new = tree(), tree("take_guard(out)", "drop_guard(out)")
    (finding,) = judge.findings(old, new, old, new)
    assert finding.code == "MISSING_NAME"
    for words in ("take_guard is not declared", "b.c:2", "drop_guard at line 3"):
        assert words in finding.message


def test_long_statements_are_quoted_where_they_differ():
    start = ("open_the_file", "(", *("a_long_argument", ",") * 6)
    one, other = ((*start, size, ")", ";") for size in "48")
    assert quotation(one) == quotation(other)
    assert quotation_beside(one, other).endswith("a_long_argument, 4);`")
    assert quotation_beside(other, one).endswith("a_long_argument, 8);`")


def test_a_quotation_leaves_strings_as_they_are():
    words = "p", "=", "(", "char", "*", ")", "say", "(", '"a (b) , c"', ",", "&", "n", ")", ";"
    assert quotation(words) == '`p = (char *) say("a (b) , c", &n);`'
