"""Carrying a fix with upstream's history at hand."""

import pytest

from backporter_executor.fixes.model import Fix, Layout
from backporter_executor.git.objects import Commit
from backporter_executor.resolve.carry import carry
from backporter_executor.resolve.past.lineage import Branch
from support.carrying import SOMEBODY, rules_of


def function(name, *body):
    lines = "".join(f"    {line}\n" for line in body)
    return f"int {name}(struct conn *conn, int size)\n{{\n{lines}}}\n\n"


def fixed(text):
    return text.replace(", size);", ", clamp(size));")


CLAMP = "int clamp(int size);\n\n"
HEAD = CLAMP + function("read_head", "lock_conn(conn);", "return take(conn->head, size);")
TAIL = function("close_conn", "flush_all(conn->out);", "return release(conn->fd);")
TRAILER = function("parse_trailer", "start_timer(clock_now());", "return scan(trailers, size);")


@pytest.fixture
def through(commit):
    """Upstream's trees from the branch point to the fix, carried onto the first or on `stable`."""
    store = commit.store

    def run(*trees, stable=None, related=True):
        def write(files, *parents, message="Work\n"):
            tree = commit.tree(files)
            return store.write_commit(Commit(tree, parents, SOMEBODY, SOMEBODY, message))

        chain = []
        for files in trees:
            chain.append(write(files, *chain[-1:]))
        base = write(stable or trees[0], *chain[:related], message="Stable\n")
        fix = Fix(SOMEBODY, "Fix\n", chain[-1], chain[-2])
        return carry(store, fix, store.commit(base).tree, Layout(), rules=True, branch=Branch(base))

    return run


def in_one_file(*texts):
    return [{"x.c": text} for text in texts]


LATER = in_one_file(HEAD + TAIL, HEAD + TAIL + TRAILER, fixed(HEAD + TAIL + TRAILER))


def test_an_edit_to_a_later_function_is_left_out(commit, through):
    carried = through(*LATER)
    assert commit.text(carried) == fixed(HEAD + TAIL)
    assert rules_of(carried) == {"later-code"}


def test_a_tree_with_no_shared_history_proves_nothing_later(through):
    assert through(*LATER, related=False).conflicts


def test_later_code_that_the_stable_branch_picked_is_not_left_out(through):
    picked = TRAILER.replace("return scan(trailers, size);", "return size && scan(size, trailers);")
    carried = through(*LATER, stable={"x.c": HEAD + TAIL + picked})
    assert "later-code" not in rules_of(carried)


def test_code_that_a_refactoring_took_out_of_a_function_is_not_later(through):
    inline = function(
        "serve", "if (conn->chunked)", "    total += scan(size, trailers);", "tidy();"
    )
    calling = function(
        "serve", "if (conn->chunked)", "    total += parse_trailer(conn);", "tidy();"
    )
    newer = HEAD + calling + TAIL + TRAILER
    carried = through(*in_one_file(HEAD + inline + TAIL, newer, fixed(newer)))
    assert carried.conflicts and "later-code" not in rules_of(carried)


@pytest.mark.parametrize("comment", ["", "/* Sizes are clamped. */\n"])
def test_a_fix_of_later_code_alone_stays_a_conflict(through, comment):
    assert through(*LATER[:2], {"x.c": comment + HEAD + TAIL + fixed(TRAILER)}).conflicts


@pytest.mark.parametrize("text", [TRAILER, HEAD + TAIL], ids=["new", "copied"])
def test_an_edit_to_a_later_file_is_left_out(commit, through, text):
    old = {"x.c": HEAD + TAIL}
    carried = through(old, old | {"y.c": text}, {"x.c": fixed(HEAD + TAIL), "y.c": fixed(text)})
    assert commit.text(carried) == fixed(HEAD + TAIL)
    assert commit.read(carried, "y.c") is None and rules_of(carried) == {"later-code"}


def test_lines_that_the_fix_does_away_with_go_in_their_older_wording(commit, through):
    def dial(*middle):
        return function("dial", "lock_conn(conn);", *middle, "return unlock_conn(conn);")

    oldest = dial("if (legacy_ready(conn))", "    legacy_dial(conn);")
    newer = dial("context = new_context(size);", "dial_in(context, resolver);")
    result = dial("connect(conn->fd, conn->address, size);")
    carried = through(*in_one_file(oldest, newer, result))
    assert commit.text(carried) == result and "history" in rules_of(carried)


def test_a_file_is_followed_through_renames_that_leave_nothing_alike(commit, through):
    def version(renamed):
        steps = [
            f"{'new' if n < renamed else 'old'}_{n}({'ab'[n < renamed] * 30});" for n in range(12)
        ]
        return function("setup", *steps) + "int limit = 64;\n"

    trees = [{f"v{n}/x{n}.c": version(n * 3)} for n in range(5)]
    fix = {"v4/x4.c": version(12).replace("64", "32")}
    assert through(*trees, fix, related=False).conflicts
    assert commit.text(through(*trees, fix), "v0/x0.c") == version(0).replace("64", "32")


def console(name, *more):
    body = "line = read_line(conn);", "word = first_word(line);", "trim_word(word);"
    return function(name, *body, *more, "run_word(conn, word);", "return free_line(line);")


def moving(stable_console):
    rest = "".join(function(f"dump{n}", f"return show(conn, {n});") for n in range(12))
    twin = {"other.c": console("other_console")}
    return {
        "trees": (
            twin | {"dump.c": rest + console("lib_console")},
            twin | {"dump.c": rest, "tool.c": console("tool_console")},
            twin | {"dump.c": rest, "tool.c": console("tool_console", "check(word);")},
        ),
        "stable": twin | {"dump.c": rest + stable_console},
    }


def test_a_moved_function_is_fixed_where_it_came_from_and_not_in_its_twin(commit, through):
    story = moving(console("lib_console"))
    carried = through(*story["trees"], stable=story["stable"])
    assert commit.text(carried, "dump.c").endswith(console("lib_console", "check(word);"))
    assert commit.text(carried, "other.c") == console("other_console")


def test_a_moved_function_that_differs_here_is_named_with_the_option_to_type(through):
    story = moving(function("lib_console", "return loop_for_ever(conn);"))
    (conflict,) = through(*story["trees"], stable=story["stable"]).conflicts
    assert "--allow dump.c" in conflict.reason


def test_the_head_of_a_block_is_not_removed_in_an_older_wording(through):
    def check(*head):
        return function("check", "lock_conn(conn);", *head, "    return verify(conn);", "}")

    oldest = check("switch (conn->kind)", "{", "default:")
    newer = check("if (is_basic(scheme))", "{")
    assert through(*in_one_file(oldest, newer, check("{"))).conflicts


def test_lines_that_the_fix_moves_do_not_arrive_in_their_newer_wording(commit, through):
    steps = "open_pipe(conn);", "start_child(conn, size);", "send_event(queue, size);"
    older, newer = "legacy_watch(oom);", "monitor_group(conn->group, 0);"
    versions = (*steps, older), (*steps, newer), (newer, *steps)
    carried = through(*in_one_file(*(function("start", *body) for body in versions)))
    assert carried.conflicts or newer not in commit.text(carried)


def test_an_edit_to_a_later_table_of_defaults_is_not_left_out(through):
    table = "struct options defaults = {\n    .cors = ALLOW_ALL,\n    .port = 80,\n};\n"
    newer = HEAD + TAIL + table
    fix = fixed(newer).replace("ALLOW_ALL", "ALLOW_NONE")
    assert through(*in_one_file(HEAD + TAIL, newer, fix)).conflicts


def test_a_line_of_which_the_fix_changes_little_does_not_lose_its_older_wording(through):
    def add(argument, first=""):
        call = f"register_directive(normalize({argument}), ELEMENT, priority);"
        return function("add", "lock_conn(conn);", *[first] * bool(first), call, "return 0;")

    oldest, newer = add("name_of(node).lower()"), add("name_of(node)")
    carried = through(*in_one_file(oldest, newer, add("name", "name = name_of(node);")))
    assert carried.conflicts
