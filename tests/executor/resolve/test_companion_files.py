"""Files that go with a fix: lists of files, lock files and translations."""

import pytest

from support.carrying import rules_of

OLD, NEW = {"x.c": "int limit = 64;\n"}, {"x.c": "int limit = 32;\n"}
TEST = {"tests/t9.c": "int main(void);\n"}


@pytest.mark.parametrize(
    ("path", "rule"), [("Cargo.lock", "lock"), ("go.sum", "lock"), ("po/de.po", "translation")]
)
def test_a_generated_file_stops_no_fix_unless_it_is_the_fix(either, path, rule):
    old, new, ours = ({path: f"entry {text}\n"} for text in ("one two", "one three", "zero"))
    carried = either(OLD | old, NEW | new, OLD | ours)
    assert (either.text(carried), either.text(carried, path)) == (NEW["x.c"], ours[path])
    assert rule in rules_of(carried)
    assert either(OLD | old, new, OLD | ours).conflicts


@pytest.mark.parametrize(
    ("old", "new", "ours", "result"),
    [
        ("T = t1 t2 t7 t8\n", "T = t1 t2 t7 \\\n t8 t9\n", "T = t1 t2\n", "T = t1 t2 t9\n"),
        (
            "T = \\\n t1.c \\\n t8.c \\\n z.c\n",
            "T = \\\n t1.c \\\n t8.c t9.c \\\n z.c\n",
            "T = \\\n\tt1.c \\\n\tz.c\n",
            "T = \\\n\tt1.c \\\n\tt9.c \\\n\tz.c\n",
        ),
    ],
)
def test_a_new_file_joins_a_list_that_differs(commit, old, new, ours, result):
    before, after, stable = ({"Makefile.am": text} for text in (old, new, ours))
    carried = commit(OLD | before, NEW | TEST | after, OLD | stable)
    assert commit.text(carried, "Makefile.am") == result


@pytest.mark.parametrize(("path", "stops"), [("tests/t9.c", False), ("src/t9.c", True)])
def test_a_list_that_is_not_here_stops_a_fix_only_for_a_file_of_the_product(commit, path, stops):
    old, new = "A = a b\nT = t7 t8\n", "A = a b\nT = t7 t8 t9\n"
    added = {path: "int main(void);\n", "Makefile": new}
    carried = commit(OLD | {"Makefile": old}, NEW | added, OLD | {"Makefile": "A = a b\n"})
    assert bool(carried.conflicts) == stops
    assert stops or commit.text(carried, "Makefile") == "A = a b\n"


@pytest.mark.parametrize(
    ("ours", "result"), [("a b c d u v", "a b c d t9 u v"), ("v d b u c a", "v d b u c a t9")]
)
def test_a_list_in_no_order_grows_at_its_end(commit, ours, result):
    lists = "a b c d z", "a b c d t9 z", ours
    before, after, stable = ({"Makefile.am": f"T = {each}\n"} for each in lists)
    carried = commit(OLD | before, NEW | TEST | after, OLD | stable)
    assert commit.text(carried, "Makefile.am") == f"T = {result}\n"


@pytest.mark.parametrize(("beside", "is_test"), [("ui/hit.c", True), ("ui/draw.c", False)])
def test_a_file_that_is_only_named_like_a_test_is_not_left_out(commit, beside, is_test):
    def file(statement):
        return {
            "ui/hit-test.c": f"void put(char *to, char *from, int n)\n{{\n    {statement}\n}}\n"
        }

    old, new = file("memcpy(to, from, n);"), file("memcpy(to, from, n < 16 ? n : 16);")
    stable = file("while (n--) *to++ = *from++;") | {beside: "int hits;\n"}
    carried = commit(OLD | old, NEW | new, OLD | stable)
    assert [each.path for each in carried.conflicts] == ([] if is_test else ["ui/hit-test.c"])
