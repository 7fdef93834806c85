"""What a model is told about a conflict, and whether it is true."""

import pytest

from backporter_api.briefing import first_message
from backporter_executor.history.needs import needs_of
from backporter_executor.syntax.source import Source
from support.executor import refused
from support.fixes import FIXED, FLAWED, STABLE, conflicting_fix

FILLER = "".join(f"    step(n, {number});\n" for number in range(120))
HELPER = "int clamp(int value, int most)\n{\n    return value > most ? most : value;\n}\n"


def function(first="n = load(n);", last="return n;", name="check"):
    return f"int {name}(int n)\n{{\n    {first}\n{FILLER}    {last}\n}}\n"


def briefing(executors, repo, fix, **options):
    job = executors.start(repo, fix, no_rules=True, **options)
    return job, first_message(job, job.applied)


def test_the_code_comes_whole_and_the_prose_only_by_name(repo, executors):
    added = "".join(f"int limit_{number} = {'1 + ' * 30}0;\n" for number in range(140))
    prose = {"CHANGES": "A long story.\n" * 2000, "docs/a.md": "The manual.\n"}
    fix = repo.diverge({"z.c": FLAWED}, {"z.c": FIXED + added, **prose}, {"z.c": STABLE})
    job, _ = briefing(executors, repo, fix)
    shown = job.applied.position.picking
    assert shown.count("+int limit_") == 140 and "A long story" not in shown
    assert shown.endswith("[git_show fix1 also has: CHANGES, docs/a.md]\n")


def test_the_functions_are_the_real_ones_and_what_merged_is_shown_apart(repo, executors):
    fixed = function("n = load(n & 63);", "return n < 64 ? n : 0;")
    stable = function(last="return n + 1;")
    fix = repo.diverge(
        {"a.c": function(), "b.c": FLAWED}, {"a.c": fixed, "b.c": FIXED}, {"a.c": stable}
    )
    job, text = briefing(executors, repo, fix)
    [region] = job.applied.position.conflicts.files[0].regions
    assert (region.our_function, region.their_function) == (stable, fixed)
    assert (region.after, region.ours_is_merged, region.theirs_is_merged) == ("}\n", False, False)
    applied = text.partition("# Already applied")[2].partition("# Conflict")[0]
    assert "With no conflict: b.c" in applied and "+    n = load(n & 63);" in applied
    assert "n < 64" not in applied and text.count(stable) == 1


def test_code_that_has_moved_is_shown_as_upstream_has_it(repo, executors):
    fixed = function(last="return n < 64 ? n : 0;")
    stable = function("n = fetch(n);", "return n + 1;")
    sides = {"a.c": function()}, {"a.c": fixed}, {"a.c": HELPER, "old.c": stable}
    job = executors.start(repo, repo.diverge(*sides))
    [file] = job.applied.position.conflicts.files
    assert (file.path, file.regions[0].their_function) == ("old.c", fixed)


def test_a_patch_is_not_passed_off_as_upstreams_function(repo, executors):
    patch = repo.git("format-patch", "-1", "--stdout", conflicting_fix(repo)) + "\n"
    executor = executors.connect(repo)
    job = executor.open_job("w", [executor.upload_patch("w", patch.encode())], no_rules=True)
    text = first_message(job, job.apply_fixes())
    assert "+    return n < 64" in text and "Upstream's function" not in text


@pytest.mark.parametrize("has_helper", [True, False])
def test_a_name_is_declared_or_missing(repo, executors, has_helper):
    stable = {"a.c": STABLE, "util.c": HELPER.replace(", int most", "") if has_helper else None}
    fixed = {"a.c": FLAWED.replace("return n", "int own = clamp(n, 64);\n    return own")}
    _, text = briefing(
        executors, repo, repo.diverge({"a.c": FLAWED, "util.c": HELPER}, fixed, stable)
    )
    names = text.partition("# Names that the fix uses")[2].partition("\n# ")[0]
    assert ("clamp in the stable tree, util.c:1" in names) == ("(int value)" in names) == has_helper
    assert ("clamp is MISSING" in names) == (HELPER in names) == (not has_helper)
    assert "own" not in names


@pytest.mark.parametrize("has_moved", [True, False])
def test_the_code_of_a_missing_file_is_found_or_said_to_be_absent(repo, executors, has_moved):
    old = "int check(int n)\n{\n    n = load_the_number(n);\n    return scale_the_number(n);\n}\n"
    elsewhere = function(name="other") + old * has_moved
    fix = repo.diverge(
        {"a.c": old}, {"a.c": old.replace("(n);", "(n & 63);")}, {"a.c": None, "all.c": elsewhere}
    )
    _, text = briefing(executors, repo, fix)
    assert (
        ("- all.c has 2, from line 128" in text)
        == ("check in the stable tree" in text)
        == has_moved
    )
    assert (
        ("No stable file has any of the 2" in text)
        == ("no function of this name" in text)
        != has_moved
    )


def test_a_name_that_is_only_mentioned_may_be_missing(repo, executors):
    fixed = {"a.c": HELPER + FLAWED.replace("return n", "return clamp(n, 64)")}
    stable = {"a.c": f"/* We do not clamp. */\n{STABLE}"}
    _, text = briefing(executors, repo, repo.diverge({"a.c": HELPER + FLAWED}, fixed, stable))
    assert "clamp may be missing" in text and HELPER in text


def test_a_namesake_in_another_language_is_not_shown(repo, executors):
    fixed = {"a.c": FLAWED.replace("return n", "return clamp(n)")}
    stable = {"a.c": STABLE, "tool.py": "def clamp(text):\n    return text\n"}
    assert (
        "tool.py" not in briefing(executors, repo, repo.diverge({"a.c": FLAWED}, fixed, stable))[1]
    )


def test_a_later_correction_is_named(repo, executors):
    fix = conflicting_fix(repo)
    repo.git("checkout", "-q", "main")
    later = repo.commit({"a.c": FIXED.replace("64", "63")}, f"Mend the bound\n\nFixes: {fix[:12]}")
    repo.git("checkout", "-q", "stable")
    assert f"upstream's {later[:12]}" in briefing(executors, repo, fix)[1]


def test_a_function_is_read_whole_on_either_side(repo, executors):
    long = function().replace(FILLER, FILLER * 4)
    job = executors.start(repo, repo.diverge({"a.c": long, "b.c": FLAWED}, {"a.c": long + "\n"}))
    [symbol] = job.call("find_symbol", {"name": "check", "revision": "fix1^", "path": "a.c"})[
        "symbols"
    ]
    assert symbol["text"] == long


def test_an_empty_search_says_so(repo, executors):
    job = executors.start(repo, conflicting_fix(repo))
    for tool, argument in (
        ("search_text", "query"),
        ("find_symbol", "name"),
        ("git_log", "containing"),
    ):
        assert "found" in job.call(tool, {argument: "absent_name"})["note"]
        assert "note" not in job.call(tool, {argument: "check", "revision": "HEAD"})


def test_a_match_on_upstreams_side_of_a_region_says_so(repo, executors):
    job = executors.start(repo, conflicting_fix(repo), no_rules=True)
    found = job.call("search_text", {"query": "return n"})
    assert found["matches"] == [
        "a.c:4:    return n + 1;",
        "a.c:6:    return n;",
        "a.c:8:    return n < 64 ? n : 0;",
    ]
    assert found["note"].endswith("not this tree's: a.c:6, a.c:8")
    assert "note" not in job.call("search_text", {"query": "return n", "revision": "HEAD"})


def test_the_lines_next_to_a_region_are_whole(repo, executors):
    rules = [f"rule {number} {'x' * 200}\n" for number in range(6)]
    sides = [{"a.txt": "".join([*rules[:3], f"{word}\n", *rules[3:]])} for word in "abc"]
    job, _ = briefing(executors, repo, repo.diverge(*sides))
    [region] = job.applied.position.conflicts.files[0].regions
    assert (region.before, region.after) == ("".join(rules[1:3]), "".join(rules[3:5]))


def test_functions_that_merged_do_not_crowd_out_one_that_waits(repo, executors):
    def many(last):
        return "".join(function(last=last, name=f"part{number}") for number in range(7))

    old, new = "return n;", "return n & 63;"
    waiting = function("n = fetch(n);", "return n + 1;")
    sides = [{"a.c": many(last) + function(last=last)} for last in (old, new)]
    job, _ = briefing(executors, repo, repo.diverge(*sides, {"a.c": many(old) + waiting}))
    [shown] = job.call("show_background")["functions"]
    assert (shown["name"], shown["stable"][0]["text"]) == ("check", waiting)


def test_a_method_of_a_renamed_class_is_not_called_absent(repo, executors):
    def source(name, value):
        return {"a.py": f"class {name}:\n    def size(self, n):\n        return {value}\n"}

    sides = source("Reader", "n"), source("Reader", "n & 63"), source("Parser", "n + 1")
    _, text = briefing(executors, repo, repo.diverge(*sides))
    assert "def size" in text and "no function of this name" not in text


def test_a_renamed_function_does_not_seem_to_use_all_its_names_anew(repo, executors):
    newer = function("n = clamp(n, 64);")
    fixed = function("n = clamp(n, 64);", "return bound(n);", name="check_all")
    helpers = HELPER + HELPER.replace("clamp", "bound")
    sides = {"a.c": newer, "util.c": helpers}, {"a.c": fixed}
    stable = {"a.c": function(last="return n + 1;"), "util.c": None}
    _, text = briefing(executors, repo, repo.diverge(*sides, stable))
    assert "bound is MISSING" in text and "clamp is MISSING" not in text


def test_no_earlier_commit_is_sought_for_a_name_that_the_fix_declares():
    fixed = FLAWED.replace("return n", "int most = 64;\n    return clamp(n, most)")
    sources = (Source.of("a.c", text.encode()) for text in (FLAWED, fixed, STABLE))
    assert needs_of(*sources).names == {"clamp"}


def test_a_long_declaration_is_cut_between_lines(repo, executors):
    items = "".join(f"    MODE_NUMBER_{number} = {number},\n" for number in range(60))
    header = {"a.h": f"enum Mode {{\n{items}}};\n"}
    fixed = {"a.c": FLAWED.replace("return n", "return (enum Mode) n")}
    job, _ = briefing(
        executors, repo, repo.diverge({"a.c": FLAWED, **header}, fixed, {"a.c": STABLE})
    )
    [shown] = job.call("show_background")["names"][0]["stable"]
    assert shown["truncated"] and shown["text"].endswith(",\n")


def test_the_function_that_rules_chose_is_shown_and_can_be_started_afresh(repo, executors):
    fixed = function("n = load(n & 63);", "return n < 64 ? n : 0;")
    stable = function(last="goto out;\nout:\n    exit(1);", name="verify")
    job = executors.start(repo, repo.diverge({"a.c": function()}, {"a.c": fixed}, {"a.c": stable}))
    assert "verify" in first_message(job, job.applied)
    assert not job.call("show_background").get("applied_diff")
    job.call("git_restore_conflict", {"path": "a.c", "side": "ours"})
    edit = {"path": "a.c", "old_text": "load(n)", "new_text": "load(n & 31)"}
    job.call("resolve_conflicts", {"resolutions": [], "edits": [edit], "note": "By hand."})
    [result] = job.call("find_symbol", {"name": "verify", "revision": "HEAD"})["symbols"]
    assert result["text"] == stable.replace("load(n)", "load(n & 31)")


def test_lines_that_only_this_tree_has_are_not_called_upstreams(repo, executors):
    old = f"int check(int n)\n{{\n    int seen = 0;\n{FILLER}    return n;\n}}\n"
    stable = old.replace("step(n, 60);", "seen++;").replace("step(n, 0);", "begin(n);")
    sides = old, old.replace("    int seen = 0;\n", ""), stable
    job = executors.start(repo, repo.diverge(*({"a.c": each} for each in sides)))
    text = first_message(job, job.applied)
    assert "Upstream's fix has no edit here" in text and "theirs, " not in text


def test_the_result_is_compared_with_the_fix(repo, executors):
    job = executors.start(repo, conflicting_fix(repo), no_rules=True)
    assert "0 of upstream's 2 changed lines" in job.call("compare_with_fix")["text"]
    answer = {"resolutions": [{"path": "a.c", "take": "theirs"}], "note": ""}
    job.call("resolve_conflicts", answer)
    compared = job.call("compare_with_fix", {"fix": "fix1"})
    assert compared["text"].splitlines() == [
        "a.c: 1 of upstream's 2 changed lines",
        *("Only upstream's fix:", "-3|    return n;"),
        *("Only the result:", "-3|    return n + 1;"),
    ]
    assert compared["findings"]
    with refused("UNKNOWN_REVISION"):
        job.call("compare_with_fix", {"fix": "fix2"})
