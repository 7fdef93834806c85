"""An edit that is there in the stable code's own words, each beside a like one that is not."""

import pytest

from support.dialects import ABOVE, BELOW, CHECK, DIALECTS, each_language

FUNCTION = "int put(struct job *job, struct job *next, struct link *link, int n)\n{\n%s\n}\n"
OF_REPLAY = {"MISSING_EDIT", "EXTRA_EDIT", "DIFFERENT_EDIT", "MOVED_EDIT", "OTHER_BLOCK"}
OF_REPLAY |= {"UNSURE_PLACE"}


def codes(judge, *bodies, template=FUNCTION, path="a.c"):
    return judge.codes(*(template % each for each in bodies), path=path) & OF_REPLAY


@pytest.mark.parametrize(
    ("theirs", "ours", "made", "is_same"),
    [
        ("job->link->port", "link->port", "link->port", True),
        ("link->port", "job->link->port", "job->link->port", True),
        ("job->getPort()", "job->port", "job->port", True),
        ("job->port", "next->port", "next->port", True),
        ("job->link->port", "link->port", "next->link->port", False),
        ("job->link->port", "link->port", "link->size", False),
        ("job->input.port", "job->output.port", "job->output.port", False),
        ("secrets.pick", "random.pick", "random.pick", False),
    ],
)
def test_a_member_that_the_stable_function_reaches_another_way(judge, theirs, ours, made, is_same):
    def body(used, checked=""):
        check = f"if ({checked} > 9) return -1;" if checked else ""
        known = "note(job, next, link, secrets, random, input, output);"
        return f"{known} open_port({used}, n); start(); {check} store(n); return 0;"

    found = codes(judge, body(theirs), body(theirs, theirs), body(ours), body(ours, made))
    assert found == (set() if is_same else {"DIFFERENT_EDIT"})


def test_a_way_that_the_stable_function_takes_too_is_no_other_spelling(judge):
    def body(used, check=""):
        return f"wake(job->link->port); open_port({used}, n); start(); {check} store(n);"

    there, here = "job->link->port", "link->port"
    fixed, made = (body(each, f"if ({each} > 9) return -1;") for each in (there, here))
    assert codes(judge, body(there), fixed, body(here), made) == {"DIFFERENT_EDIT"}


@pytest.mark.parametrize(
    ("ours", "made", "is_same"),
    [
        ("length(job) < n", "!job || length(job) < n", True),
        ("length(job) < n", "!job || size(job) < n", False),
        ("length(job) < n", "length(job) < n || !job", False),
        ("link && size(job) < n", "!job || link && size(job) < n", False),
    ],
)
def test_an_edit_right_beside_a_name_that_differs(judge, ours, made, is_same):
    tests = "size(job) < n", "!job || size(job) < n", ours, made
    bodies = (f"note(size, length); if ({each}) return -1; store(n);" for each in tests)
    assert (not codes(judge, *bodies)) == is_same


@pytest.mark.parametrize(("ours", "is_same"), [("job == NULL", True), ("job != NULL", False)])
def test_a_replaced_check_in_another_spelling(judge, ours, is_same):
    tests = "!job", "is_gone(job)", ours, "is_gone(job)"
    bodies = (f"start(); if ({each}) return -1; store(n);" for each in tests)
    assert (not codes(judge, *bodies)) == is_same


@pytest.mark.parametrize(
    ("theirs", "ours", "made", "is_same"),
    [
        ("return fail(1);", "return wrap(-2);", "undo(n); return wrap(-2);", True),
        ("return fail(1);", "return wrap(-2);", "return wrap(-2); undo(n);", False),
        ("return fail(n);", "return wrap(link);", "undo(n); return wrap(link);", False),
        ("return fail(1);", "return wrap(n);", "undo(n); return wrap(n);", False),
        ("goto out;", "goto out_undo;", "undo(n); goto out_undo;", False),
        ("fail(1);", "return wrap(-2);", "undo(n); return wrap(-2);", False),
    ],
)
def test_an_insertion_before_an_exit_in_other_words(judge, theirs, ours, made, is_same):
    blocks = theirs, f"undo(n); {theirs}", ours, made
    rest = "store(job);\nout_undo: undo(0);\nout: return 0;"
    bodies = (f"start(); if (begin(job)) {{ {each} }} {rest}" for each in blocks)
    assert (not codes(judge, *bodies)) == is_same


@pytest.mark.parametrize(("made", "is_same"), [("check(n); %s", True), ("%s check(n);", False)])
def test_an_insertion_before_an_attribute_in_other_words(judge, made, is_same):
    theirs, ours = "#[expect(manual)]", "#[allow(unused)]"
    bodies = theirs, f"check(n); {theirs}", ours, made % ours
    template = "fn put(n: u32) {\nstart();\n%s\nlet file = open(n);\n}\n"
    assert (not codes(judge, *bodies, template=template, path="a.rs")) == is_same


@each_language
@pytest.mark.parametrize(
    ("own", "is_same"),
    [([], True), (["drop_rights(out, room)"], False), (["sync_all()"], False)],
    ids=["nothing", "a variant", "another"],
)
def test_a_removed_stretch_that_is_shorter_here(judge, dialect, own, is_same):
    gone = ["open_log()", "drop_rights(out)"]
    bodies = (ABOVE + each + BELOW for each in (gone, [], [gone[0], *own], own))
    found = judge.codes(*(dialect.program(store=each) for each in bodies), path=dialect.path)
    assert (not found & OF_REPLAY) == is_same


@pytest.mark.parametrize(
    ("use", "is_same"), [('report_error(job, "many");', True), ("drop(job);", False)]
)
def test_a_variable_that_the_edit_only_reports(judge, use, is_same):
    check = f"if (++n > 5) {{ {use} return -1; }}"
    calls = (f"{x} add_stage({y}, next, stage);" for y in ("job", "link") for x in ("", check))
    assert (not codes(judge, *(f"note(job, link); {each}" for each in calls))) == is_same


def test_members_that_one_macro_declares_have_no_order(judge):
    theirs, ours = (
        "BIT(a); BIT(b); BIT(c); %s BIT(d); BIT(e);",
        "BIT(a); BIT(e); BIT(b); BIT(c); %s BIT(d);",
    )
    bodies = [side % each for side in (theirs, ours) for each in ("BIT(old);", "")]
    assert not codes(judge, *bodies, template="struct job {\n%s\n};\n")
    assert codes(judge, *bodies) == {"MOVED_EDIT"}


@each_language
@pytest.mark.parametrize(
    ("names", "is_same"),
    [(["put_record"], True), (["erase"], False), (["put_record", "put_old_record"], False)],
)
def test_a_renamed_function_with_most_statements_in_other_words(judge, dialect, names, is_same):
    def body(more, check=()):
        above, below = ([each.replace(")", f"{more})") for each in x] for x in (ABOVE, BELOW))
        return [*above, *check, *below]

    upstream = (dialect.program(store_record=body("", each)) for each in ((), [CHECK]))
    stable = dict.fromkeys(names, body(", 1"))
    made = stable | {names[0]: body(", 1", [CHECK])}
    found = judge.codes(
        *upstream, *(dialect.program(**x) for x in (stable, made)), path=dialect.path
    )
    assert found & OF_REPLAY == (set() if is_same else {"UNSURE_PLACE"})


def test_python_that_has_async_for_a_name(judge):
    python = next(each for each in DIALECTS if each.path.endswith(".py"))
    old, new = (
        f"start = asyncio.async\n{python.program(store=ABOVE + each)}" for each in ([], [CHECK])
    )
    assert not judge.codes(old, new, old, new, path="a.py")
    assert judge.codes(old, new, old, new.replace(".async", ".asyn_"), path="a.py") & OF_REPLAY


def test_a_guard_on_the_other_side_of_a_use_of_another_member(judge):
    steps, use = "a(); b(); %s c(); d();", "send_to(job->port);"
    sides = f"{steps} {use}", f"{use} {steps}"
    bodies = (side % each for side in sides for each in ("", "if (job->closed) return -1;"))
    assert codes(judge, *bodies) == {"MOVED_EDIT"}


def test_two_ways_that_the_fix_compares_are_not_one(judge):
    def body(used, check=""):
        return f"open_port({used}, n); start(); {check} store(n);"

    there, here = "job->link->port", "link->port"
    fixed, made = (body(each, f"if ({each} != link->port) return -1;") for each in (there, here))
    assert codes(judge, body(there), fixed, body(here), made) == {"DIFFERENT_EDIT"}
