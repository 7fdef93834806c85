"""A file that keeps a conflict: outside its regions are stable code and upstream's own lines."""

import pytest

from backporter_executor.base.textfile import split_lines
from backporter_executor.resolve.lines.markers import find_regions
from backporter_executor.resolve.lines.merge import regions_of, side_of
from backporter_executor.resolve.lines.reopening import reopened

OLD = """\
class Loader {
    int load(Source source, int size) {
        Header header = source.readHeader(size);
        counters.add("loads", header.length());
        cache.remember(header, source.name());
        journal.write(header, Level.INFO);
        stamp(source, clock.now(), size);
        return source.readBody(header, size);
    }

    void close(Source source) {
        journal.flush(source.name(), TIMEOUT);
        counters.add("closes", source.position());
        source.close();
    }
}
"""
READ = "        Header header = source.readHeader(size);\n"
COUNT = '        counters.add("loads", header.length());\n'
STAMP = "        stamp(source, clock.now(), size);\n"
CLOSE = "        source.close();\n"
REWRITTEN = STAMP, "        if (verbose) {\n            Audit.mark();\n        }\n"
RESTAMPED = STAMP, STAMP.replace("size", "header.length()")
GUARD = "        if (size < 0) {\n            return -1;\n        }\n"


def changed(text, *pairs):
    for before, after in pairs:
        assert before in text
        text = text.replace(before, after)
    return text


def stable_sides(commit, carried, path="x.java"):
    """The file with the stable side of each region."""
    lines = split_lines(commit.read(carried, path))
    regions = find_regions(lines, 7)[0]
    assert regions
    for region in reversed(regions):
        lines[region.start_line - 1 : region.end_line] = region.sides.ours
    return b"".join(lines).decode()


# The fix's changes, and the stable file's. Each fix edits the line that is rewritten here.
HELD_BACK = {
    "half of a block": (
        [
            (READ, READ + "        synchronized (lock) {\n"),
            (STAMP, RESTAMPED[1] + "        }\n"),
        ],
        [REWRITTEN],
    ),
    "half of a move": ([(STAMP, ""), (CLOSE, CLOSE + STAMP)], [REWRITTEN]),
    "a statement in the rules' words": (
        [RESTAMPED, ("TIMEOUT)", "TIMEOUT, true)")],
        [REWRITTEN, ("flush(source.name()", "flush(source.path()")],
    ),
    "a line in other names": (
        [RESTAMPED, (READ, READ + "        require(header);\n")],
        [REWRITTEN, ("header", "head")],
    ),
    "an edit to a function of another name": (
        [RESTAMPED, (READ, GUARD + READ)],
        [REWRITTEN, ("int load(", "int fetch(")],
    ),
}


@pytest.mark.parametrize("case", HELD_BACK)
def test_an_edit_that_is_not_sound_alone_is_not_made(commit, case):
    fix, drift = HELD_BACK[case]
    stable = changed(OLD, *drift)
    carried = commit.file(OLD, changed(OLD, *fix), stable, "x.java")
    assert stable_sides(commit, carried) == stable
    assert len(commit.regions(carried, "x.java")) == 2


def test_an_edit_that_is_sound_alone_is_made(commit):
    stable = changed(OLD, REWRITTEN, ("readHeader(size)", "readHeader(size, true)"))
    carried = commit.file(OLD, changed(OLD, RESTAMPED, (READ, GUARD + READ)), stable, "x.java")
    assert stable_sides(commit, carried) == stable.replace("size) {\n", "size) {\n" + GUARD)
    assert len(commit.regions(carried, "x.java")) == 1


def test_a_function_that_is_settled_whole_takes_the_stable_names(commit):
    stable = changed(OLD, REWRITTEN)
    start = stable.index("    void close")
    stable = stable[:start] + stable[start:].replace("source", "input")
    fixed = changed(OLD, RESTAMPED, (CLOSE, "        wipe(source);\n" + CLOSE))
    carried = commit.file(OLD, fixed, stable, "x.java")
    result = stable.replace("input.close", "wipe(input);\n        input.close")
    assert stable_sides(commit, carried) == result


def test_what_the_rules_would_have_written_is_suggested(commit):
    fix, drift = HELD_BACK["a statement in the rules' words"]
    carried = commit.file(OLD, changed(OLD, *fix), changed(OLD, *drift), "x.java")
    (suggestion,) = carried.conflicts[0].suggestions
    assert suggestion.text == "        journal.flush(source.path(), TIMEOUT, true);\n"
    region = commit.regions(carried, "x.java")[1]
    assert region.ours == [b"        journal.flush(source.path(), TIMEOUT);\n"]
    assert region.theirs == [b"        journal.flush(source.name(), TIMEOUT, true);\n"]


@pytest.mark.parametrize("gap", ["", "\n"])
def test_an_insertion_is_shown_against_the_stable_code_at_its_place(commit, gap):
    own = "        if (header == null) {\n            header = Header.of(size);\n        }\n"
    added = "        header = header.trimmed();\n" + gap
    old, new, stable = (changed(OLD, (COUNT, gap + each + COUNT)) for each in ("", added, own))
    (region,) = commit.regions(commit.file(old, new, stable, "x.java"), "x.java")
    assert b"".join(region.ours) == own.encode()


def test_a_region_is_in_its_function_where_that_has_moved(commit):
    load, close = OLD.removeprefix("class Loader {\n").removesuffix("}\n").split("\n\n")
    swapped = f"class Loader {{\n{close}\n{load}\n}}\n"
    stable = changed(swapped, (CLOSE, "        Sources.release();\n"))
    carried = commit.file(OLD, changed(OLD, (CLOSE, CLOSE.replace("()", "(1)"))), stable, "x.java")
    (region,) = commit.regions(carried, "x.java")
    assert region.ours == [b"        Sources.release();\n"]


def test_a_file_that_is_reopened_for_a_name_keeps_no_wording_of_the_rules(commit):
    helper = {"Limits.java": "class Limits {\n    static void enforce(int size) {}\n}\n"}
    fix = (READ, "        Limits.enforce(size);\n" + READ), ("TIMEOUT)", "TIMEOUT, true)")
    stable = changed(OLD, ("flush(source.name()", "flush(source.path()"))
    carried = commit({"x.java": OLD} | helper, {"x.java": changed(OLD, *fix)}, {"x.java": stable})
    assert "Limits" in carried.conflicts[0].reason
    assert stable_sides(commit, carried) == stable


def test_half_of_a_block_is_not_reopened_without_the_rest():
    stable = split_lines(b"a\nif (x) {\nb\nold();\nc\n}\nd\n")
    result = split_lines(b"a\nb\nc\nunknown();\nd\n")
    pieces = reopened(stable, result, result, [range(3, 4)])
    assert side_of(pieces, "ours")[0] == stable and side_of(pieces, "theirs")[0] == result
    assert len(regions_of(pieces)) == 3


def test_the_regions_of_two_files_that_are_one_here_do_not_nest(commit):
    def steps(name, limit=1):
        lines = [f"{name}_step_{n}(job, {n});" for n in range(8)]
        return [*lines[:4], f"job->limit = {limit};", *lines[4:]]

    def function(name, *lines):
        return f"int {name}(Job *job)\n{{\n" + "".join(f"    {line}\n" for line in lines) + "}\n"

    def load(*last):
        return function("load", *steps("load"), *last, "return finish(job, DONE);")

    old = {"load.c": load(), "save.c": function("save", *steps("save"))}
    new = {"load.c": load("check(job->limit);"), "save.c": function("save", *steps("save", 2))}
    carried = commit(old, new, {"load.c": load(*steps("save", 9))})
    added = b"".join(line for each in commit.regions(carried, "load.c") for line in each.theirs)
    assert b"check(job->limit);" in added and b"job->limit = 2;" in added
    assert stable_sides(commit, carried, "load.c") == load(*steps("save", 9))
