"""A result that would not build is a conflict, whether Git merged it or the rules did."""

import pytest

from support.carrying import rules_of

BODY = """\
#include "job.h"

int run(struct job *job, int size)
{
    prepare(job, DEFAULT_FLAGS);
@    return copy(job->buffer, job->input, size);
}
"""
HEADER = "struct job { char *buffer, *input; };\n#define DEFAULT_FLAGS 1\n"


def cleanly(commit, added, upstream, here="", **options):
    """The fix adds a line to x.c, which is the same in both trees. Their headers differ."""
    old, new = (BODY.replace("@", each) for each in ("", added))
    base, stable = ({"x.c": old, "job.h": HEADER + each} for each in (upstream, here))
    return commit(base, {"x.c": new}, stable, **options)


LIMITED, LIMIT = "    if (size > MAX_JOB) return -1;\n", "#define MAX_JOB 64\n"


def test_a_clean_merge_that_needs_a_name_of_upstreams_own_is_a_conflict(commit):
    carried = cleanly(commit, LIMITED, LIMIT)
    assert "MAX_JOB" in carried.conflicts[0].reason
    assert [each.theirs for each in commit.regions(carried)] == [[LIMITED.encode()]]
    assert not cleanly(commit, LIMITED, LIMIT, here=LIMIT + "\n").conflicts
    assert not cleanly(commit, LIMITED, LIMIT, rules=False).conflicts


@pytest.mark.parametrize(
    ("added", "upstream"),
    [
        ("    wipe_memory(job, 1);\n", "static void end(void *p) { wipe_memory(p, 0); }\n"),
        (f"#ifdef HAS_LIMITS\n{LIMITED}#endif\n", f"#define HAS_LIMITS\n{LIMIT}"),
    ],
    ids=["a library may have it", "the code is not compiled"],
)
def test_a_clean_merge_that_may_build_is_left_to_the_judge(commit, added, upstream):
    assert not cleanly(commit, added, upstream).conflicts


def java(name, *body, imports=""):
    lines = "".join(f"        {line}\n" for line in body)
    method = f"    void run(Object node) {{\n{lines}    }}\n"
    return (
        f"package org.shop;\n\nimport org.shop.util.Cart;\n{imports}\nclass {name} {{\n{method}}}\n"
    )


def by_rules(commit, added, upstream, here, imports=""):
    """The fix adds a line beside one that differs."""
    first, last = "Cart.open(node, {});", "Cart.close(node, true);"
    old, stable = (java("A", first.format(n), last) for n in (1, 2))
    new = java("A", first.format(1), added, last, imports=imports)
    return commit({"A.java": old} | upstream, {"A.java": new}, {"A.java": stable} | here)


def test_syntax_that_only_upstream_has_taken_up_is_a_conflict(commit):
    test = "if (node instanceof String text) Cart.add(text);"
    user = {"B.java": java("B", test)}
    assert "instanceof" in by_rules(commit, test, user, {}).conflicts[0].reason
    assert rules_of(by_rules(commit, test, user, user)) == {"neighbours"}
    assert not by_rules(commit, f'Cart.add("{test}");', user, {}).conflicts


def clock(package):
    text = f"package org.shop.{package};\n\npublic class Clock {{}}\n"
    return {f"org/shop/{package}/Clock.java": text}


def test_a_class_that_no_file_imports_is_found_by_its_own_file(commit):
    imports = "import org.shop.util.Clock;\n"
    carried = by_rules(commit, "Clock.tick();", clock("util"), clock("time"), imports)
    assert "import org.shop.time.Clock;\n" in commit.text(carried, "A.java")
    assert by_rules(commit, "Clock.tick();", clock("util"), {}, imports).conflicts


def test_a_call_that_only_this_tree_has_must_fit_the_new_head_despite_a_namesake(commit):
    def caller(package, arguments):
        return f"package {package}\n\nfunc serve(c Conn) {{\n\tc.Stream.Attach({arguments})\n}}\n"

    def method(owner, parameters):
        return f"package io\n\nfunc (s *{owner}) Attach({parameters}) {{\n\ts.start()\n}}\n"

    base = {
        "io/stream.go": method("Stream", "o Options"),
        "io/disk.go": method("Disk", "o Options"),
        "new/serve.go": caller("new", "options"),
    }
    fix = {
        "io/stream.go": method("Stream", "c Conn, o Options"),
        "new/serve.go": caller("new", "c, options"),
    }
    drifted = base | {"io/stream.go": base["io/stream.go"].replace("start", "begin")}
    carried = commit(base, fix, drifted | {"old/serve.go": caller("old", "options")})
    assert "old/serve.go" in carried.conflicts[0].reason
    assert not commit(base, fix, drifted | {"old/serve.go": caller("old", "disk")}).conflicts


def test_a_constant_that_only_upstreams_own_file_defines_is_a_conflict(commit):
    def file(head, size, added=""):
        body = f"    read_header(io, {size})\n{added}    read_body(io, STRICT)\n"
        return f"module Parser\n{head}  def self.run(io)\n{body}  end\nend\n"

    head, added = "  class Error < StandardError; end\n\n", "    raise Error if io.closed?\n"
    old, new = file(head, 1), file(head, 1, added)
    assert "Error" in commit.file(old, new, file("", 2), "x.rb").conflicts[0].reason
    assert not commit.file(old, new, file(head, 2), "x.rb").conflicts


@pytest.mark.parametrize(("ours", "is_known"), [("", False), ("use lex::bytes::*;\n", True)])
def test_a_wildcard_that_upstream_has_too_does_not_bring_a_librarys_name(commit, ours, is_known):
    def file(imports, size, added=""):
        body = f"    read_header(input, {size});\n{added}    read_body(input, STRICT);\n"
        return f"use crate::core::*;\n{imports}\nfn run(input: Input) {{\n{body}}}\n"

    theirs = "use lex::bytes::take_while;\n"
    old, new = file(theirs, 1), file(theirs, 1, "    take_while(input, BLANK);\n")
    other = {"y.rs": f"{theirs}\nfn skip(input: Input) {{\n    take_while(input, DIGIT);\n}}\n"}
    carried = commit({"x.rs": old} | other, {"x.rs": new}, {"x.rs": file(ours, 2)} | other)
    assert bool(carried.conflicts) != is_known
