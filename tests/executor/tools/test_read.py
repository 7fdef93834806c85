import hashlib

import pytest

from support.executor import refused
from support.fixes import FIXED, FLAWED, STABLE, clean_fix, conflicting_fix


def pages(job, tool, arguments, field, cursor="offset"):
    found = [job.call(tool, arguments)]
    while following := found[-1].get(f"next_{cursor}"):
        found.append(job.call(tool, {**arguments, cursor: following}))
    return [page[field] for page in found]


def test_a_large_folder_is_listed_in_pages(repo, executors):
    names = {f"classes/{n:03}.bbclass": "" for n in range(600)}
    job = executors.start(repo, clean_fix(repo, names))
    found = pages(job, "list_directory", {"path": "classes"}, "entries")
    assert len(found) == 3
    assert [f"classes/{name}" for page in found for name in page] == list(names)
    assert job.call("list_directory", {"path": "."})["entries"] == ["a.c", "classes/"]


def test_pages_of_a_file_never_split_a_character(repo, executors):
    text = "a\N{BOX DRAWINGS LIGHT HORIZONTAL}\N{GRINNING FACE}é\n" * 9
    job = executors.start(repo, clean_fix(repo, {"wide.txt": text}))
    assert "".join(pages(job, "read_file", {"path": "wide.txt", "max_bytes": 7}, "text")) == text


def test_lines_are_numbered_paged_and_hashed(repo, executors):
    text = "".join(f"line {n}\n" for n in range(1, 1001))
    job = executors.start(repo, clean_fix(repo, {"long.txt": text}))
    found = pages(job, "read_file_range", {"path": "long.txt"}, "lines", "start_line")
    assert "\n".join(found).split("\n") == [f"{n}|line {n}" for n in range(1, 1001)]
    one = job.call("read_file_range", {"path": "long.txt", "start_line": 7, "line_count": 1})
    assert (one["lines"], one["sha256"]) == ("7|line 7", hashlib.sha256(text.encode()).hexdigest())
    with refused("INVALID_ARGUMENT", "only 1000 lines"):
        job.call("read_file_range", {"path": "long.txt", "start_line": 1001})


def test_a_revision_shows_the_other_side(repo, executors):
    job = executors.start(repo, conflicting_fix(repo))
    seen = {
        name: job.call("read_file", {"path": "a.c", "revision": name})["text"]
        for name in ("fix1", "fix1^", "base", "main~1")
    }
    assert seen == {"fix1": FIXED, "fix1^": FLAWED, "base": STABLE, "main~1": FLAWED}


def test_a_patch_file_has_sides_too(repo, executors):
    patch = repo.raw("format-patch", "-1", "--stdout", "--zero-commit", conflicting_fix(repo))
    executor = executors.connect(repo)
    job = executor.open_job("w", [executor.upload_patch("w", patch)])
    assert job.call("read_file", {"path": "a.c", "revision": "fix1"})["text"] == FIXED
    assert "+    return n < 64 ? n : 0;" in job.call("git_show", {"revision": "fix1"})["text"]


def test_search_covers_the_whole_tree_in_pages(repo, executors):
    files = {f"src/{n:03}.c": "x\nneedle(.*)\n" for n in range(100)}
    job = executors.start(repo, clean_fix(repo, files))
    found = pages(job, "search_text", {"query": "needle(.*)"}, "matches")
    assert [hit for page in found for hit in page] == [f"{name}:2:needle(.*)" for name in files]
    assert "matches" not in job.call("search_text", {"query": "needle", "paths": ["a.c"]})
    with refused("INVALID_ARGUMENT", "one line"):
        job.call("search_text", {"query": "x\nneedle"})


def test_find_symbol_in_c_and_python(repo, executors):
    job = executors.start(repo, conflicting_fix(repo, {"m.py": "x = 1\n\ndef load():\n    pass\n"}))
    (function,) = job.call("find_symbol", {"name": "check", "revision": "fix1"})["symbols"]
    assert (function["path"], function["text"].strip()) == ("a.c", FIXED.strip())
    (function,) = job.call("find_symbol", {"name": "load"})["symbols"]
    assert (function["path"], function["start_line"], function["end_line"]) == ("m.py", 3, 4)


def test_history_tools(repo, executors):
    fix = conflicting_fix(repo)
    job = executors.start(repo, fix)
    log = job.call("git_log", {"revision": "fix1", "containing": "< 64", "path": "a.c"})
    assert log["commits"] == [f"{fix[:12]} 2024-01-01 Fix the flaw"]
    blame = job.call("git_blame", {"path": "a.c", "start_line": 4, "end_line": 4})
    assert blame["lines"] == f"{repo.head[:12]} 4|    return n + 1;"
    assert blame["subjects"] == {repo.head[:12]: "Stable change"}
    assert "Fix the flaw" in job.call("git_show", {"revision": fix})["text"]
    assert "+<<<<<<< stable" in job.call("git_diff", {"mode": "working"})["diff"]
    assert "diff" not in job.call("git_diff", {"mode": "staged"})
    status = job.call("git_status")
    assert (status["conflicted"], status["pick_under_way"]) == (["a.c"], True)


def test_a_long_diff_comes_in_pages(repo, executors):
    text = "".join(f"int value_{n} = {n};\n" for n in range(3000))
    job = executors.start(repo, repo.diverge({"a.c": FLAWED}, {"b.c": text}))
    found = pages(job, "git_diff", {"mode": "revision", "revision": "base"}, "diff")
    assert len(found) > 2
    assert "".join(found).encode() == repo.raw("diff", "stable", "main")


def test_many_regions_come_in_pages(repo, executors):
    def text(value):
        body = "".join(f"    total += {value} * {n};\n" for n in range(40))
        return "".join(f"int f{n}(int total)\n{{\n{body}    return {n};\n}}\n\n" for n in range(20))

    fix = repo.diverge({"a.c": text(1)}, {"a.c": text(2)}, {"a.c": text(3)})
    job = executors.start(repo, fix, no_rules=True)
    numbers, offset = [], 0
    while not numbers or offset:
        page = job.call("git_conflict_regions", {"offset": offset})["conflicts"]
        numbers += [region["region"] for region in page["files"][0]["regions"]]
        offset = page.get("next_offset")
    assert job.applied.position.conflicts.next_offset
    assert numbers == list(range(1, 21))


@pytest.mark.parametrize(
    ("tool", "arguments", "code"),
    [
        ("read_file", {"path": "absent.c"}, "NOT_FOUND"),
        ("read_file", {"path": "blob.bin"}, "UNSUPPORTED"),
        ("read_file", {"path": "a.c", "revision": "nowhere"}, "UNKNOWN_REVISION"),
        ("read_file", {"path": "a.c", "offset": 9999}, "INVALID_ARGUMENT"),
        ("list_directory", {"path": "a.c"}, "NOT_FOUND"),
        ("git_diff", {"mode": "revision"}, "INVALID_ARGUMENT"),
        ("git_blame", {"path": "a.c", "start_line": 9, "end_line": 12}, "INVALID_ARGUMENT"),
        ("read_check_log", {"check": "../../journal"}, "NOT_FOUND"),
    ],
)
def test_a_bad_call_is_an_error_and_leaves_no_receipt(repo, executors, tool, arguments, code):
    job = executors.start(repo, clean_fix(repo, {"blob.bin": b"\0\1"}))
    with refused(code):
        job.call(tool, arguments)
    job.refresh()
    assert len(job.receipts) == 2
