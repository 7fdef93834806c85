"""The patches of distributions and of plain diff: nothing in one is lost without a word."""

import base64
import difflib
import subprocess
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from backporter_api.errors import ExecutorError
from backporter_executor.fixes.format import fix_as_patch
from backporter_executor.fixes.model import Layout
from backporter_executor.fixes.patch_file import read_patch_file
from backporter_executor.fixes.reader import parse_diff
from backporter_executor.resolve.carry import carry
from support.carrying import SOMEBODY, Carrier
from support.executor import finish

CUT, LEFT, CONFLICT = "PATCH_MAY_BE_CUT", "PATCH_PART_NOT_APPLIED", "conflict"
EDIT = "@@ -1,2 +1,2 @@\n one\n-two\n+2\n"
NEW_FILE = "@@ -0,0 +1 @@\n+new\n"
DIFF = "--- a/src/x.c\n+++ b/src/x.c\n" + EDIT
TREE = {"src/x.c": "one\ntwo\n", "src/empty.c": ""}
ID = "5c1a31642e243f4870c0bd1f2afc7597976521bf"


def read(store, text, files=TREE):
    return read_patch_file(store, text.encode(), Carrier(store).tree(files))


def result(store, text, files=TREE):
    """The files after the patch, and the codes of its doubts and its conflicts."""
    tree, fixes = Carrier(store).tree(files), read(store, text, files)
    codes = {doubt.code for fix in fixes for doubt in fix.doubts if doubt.about_code}
    for fix in fixes:
        carried = carry(store, fix, tree, Layout(), rules=False)
        codes |= {CONFLICT} if carried.conflicts else set()
        tree = carried.tree
    after = {path: store.read(entry.oid).decode() for path, entry in store.walk(tree)}
    return after, codes


def mail(diff, stat=" src/x.c | 2 +-\n", signature="-- \n2.39.5\n\n"):
    head = f"From {ID} Mon Sep 17 00:00:00 2001\nFrom: U <u@project.test>\nSubject: [PATCH] Mend\n"
    return f"{head}\n---\n{stat}\n{diff}{signature}"


@pytest.mark.parametrize(
    ("edited", "added"),
    [
        ("tiny.orig/src/x.c tiny-1.2/src/x.c", "/dev/null tiny-1.2/src/y.c"),
        ("tiny.orig/src/x.c tiny/src/x.c", "tiny.orig/src/y.c tiny/src/y.c"),
        ("a/src/x.c b/src/x.c", "/dev/null tiny/src/y.c"),
        ("a/src/x.c b/src/x.c", "/dev/null src/y.c"),
        ("src/x.c.orig src/x.c", "/dev/null src/y.c"),
        ("src.orig/x.c src/x.c", "/dev/null src/y.c"),
        ("tiny/src/x.c~old tiny/src/x.c", "/dev/null tiny/src/y.c"),
        ("../tiny-1.1/src/x.c src/x.c", "../tiny-1.1/src/y.c ./src/y.c"),
        ("tiny/src/x.c /work/tiny/src/x.c", "tiny/src/y.c /work/tiny/src/y.c"),
        ("src/x.c src/x-mended.c", "src/y.c src/y.c"),
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_one_strip_level_holds_for_new_files_too(store, edited, added, order):
    parts = (edited, EDIT), (added, NEW_FILE)
    diffs = ["--- {}\n+++ {}\n".format(*names.split()) + hunk for names, hunk in parts]
    wanted = TREE | {"src/x.c": "one\n2\n", "src/y.c": "new\n"}
    assert result(store, "".join(diffs[::order])) == (wanted, set())


@pytest.mark.parametrize(
    ("name", "path"),
    [("tiny-1.2/y.c", "y.c"), ("tiny/src/y.c", "src/y.c"), ("fuzz/y.c", "fuzz/y.c")],
)
def test_a_patch_of_new_files_alone(store, name, path):
    assert result(store, f"--- /dev/null\n+++ {name}\n{NEW_FILE}")[0] == TREE | {path: "new\n"}


def test_an_empty_file_is_filled_and_not_added_again(store):
    after, _ = result(store, f"--- a/src/empty.c\n+++ b/src/empty.c\n{NEW_FILE}")
    assert after == TREE | {"src/empty.c": "new\n"}


@pytest.mark.parametrize(
    "header",
    [
        "diff --git a/src/x.c b/src/x.c\nindex 1234567..89abcde 100644\n",
        "diff --git a/src/x.c b/ x.c\n--- a/src/x.c\n+++ b/src/x.c\n",
        "diff --git a/src/x.c b/src/x.c\ndiff --git a/src/x.c b/src/x.c\n",
        "--- a/src/x.c\n+++ b/src/x.c\nindex 1234567..89abcde 100644\n",
        "+++ b/src/x.c\n",
        "--- /dev/null\n+++ b/src/x.c\n",
        "diff --git a/src/x.c b/src/x.c\ndeleted file mode 100644\n--- a/src/x.c\n+++ b/src/x.c\n",
    ],
)
def test_headers_that_were_edited_by_hand(store, header):
    assert result(store, header + EDIT) == result(store, DIFF)


@pytest.mark.parametrize(
    "part",
    [
        "Only in b: guard.c\n",
        "Binary files a/keys.bin and b/keys.bin differ\n",
        "File a/x is a directory while file b/x is a regular file\n",
        "Index: logo.png\nCannot display: file marked as a binary type.\n",
        "Only in my tree/src: guard\n",
        "Only in my tree: guard.c\n",
        "  Binary files a/keys.bin and b/keys.bin differ\n",
        "File my a/x is a directory while file my b/x is a regular file\n",
        "Submodule lib/z 1234567..89abcde:\n",
        "* Unmerged path src/y.c\n",
        "cvs diff: src/y.c is a new entry, no comparison available\n",
        "=== renamed file 'y.c' => 'z.c'\n",
        "| diff --git a/y.c b/y.c\n| --- a/y.c\n| +++ b/y.c\n| @@ -2 +2 @@\n| -two\n| +2\n",
        "diff a/y.c b/y.c\n2c2\n< two\n---\n> 2\n",
        "> --- a/y.c\n> +++ b/y.c\n> @@ -2 +2 @@\n> -two\n> +2\n",
    ],
)
def test_a_change_that_diff_could_not_show_is_reported(store, part):
    assert result(store, DIFF + part)[1] == result(store, part + DIFF)[1] == {LEFT}


@pytest.mark.parametrize(("old", "new"), [("a", "b"), ("tiny-1.0.orig", "tiny-1.0")])
@pytest.mark.parametrize(
    ("line", "is_note"),
    [
        ("Only in {new}: guard", True),
        ("Nur in {new}/src: guard.c.", True),
        ("Csak ebben: {old}: guard.c", True),
        ("Само в „{new}/src“: guard.c", True),
        ("Yalnızca {new}'da: guard.c", True),  # noqa: RUF001
        ("{new} のみに存在: guard.c", True),
        ("只在 {new}/src 存在：guard.c", True),  # noqa: RUF001
        ("Binärdateien {old}/keys.bin und {new}/keys.bin sind verschieden.", True),
        ("This is a test: it passes", False),
        ("Compare {old}/x.c with {new}/y.c", False),
        ("Forwarded: no", False),
    ],
)
def test_diff_s_notes_are_reported_in_any_language(store, old, new, line, is_note):
    line = line.format(old=old, new=new) + "\n"
    diff = f"diff -ru -x .git {old}/src/x.c {new}/src/x.c\n--- {old}/src/x.c\n+++ {new}/src/x.c\n"
    for text in (line + diff + EDIT, diff + EDIT + line):
        for saved in (text, text.replace("\n", "\r\n")):
            (fix,) = read(store, saved)
            assert [doubt.code for doubt in fix.doubts] == [LEFT] * is_note
            assert (line in fix.message) == (text.startswith(line) and not is_note)


@pytest.mark.parametrize(
    "head",
    [
        "From: {name} <u@project.test>\nSubject: [PATCH] {subject}\n\n{body}\n---\n",
        "Author: {name} <u@project.test>\nDescription: {subject}\n {body}\n\n",
        f"\x1b[33mcommit {ID}\x1b[m\nAuthor: {{name}} <u@project.test>\n\n"
        "    {subject}\n\n    {body}\n\n",
    ],
)
def test_colours_are_taken_out_of_a_patch_s_message(store, head):
    words = {"name": "Upstream", "subject": "Mend it", "body": "It overflows."}
    coloured = {key: f"\x1b[1;31m{text}\x1b[0m" for key, text in words.items()}
    (fix,) = read(store, head.format(**coloured) + DIFF)
    assert fix.message == "Mend it\n\nIt overflows.\n"
    assert fix.author.startswith("Upstream <u@project.test> ")


def test_colours_in_a_commit_s_message_do_not_reach_the_backport(repo, executors):
    base = repo.commit(TREE)
    fix = repo.commit({"src/x.c": "one\n2\n"}, "Mend it\n\n\x1b[31mERROR\x1b[0m: overflow\x07")
    repo.git("reset", "-q", "--hard", base)
    job = executors.connect(repo).open_job("w", [fix])
    job.apply_fixes()
    finish(job)
    assert repo.git("log", "-1", "--format=%B").startswith("Mend it\n\nERROR: overflow\n\n")


@pytest.mark.parametrize(
    ("rest", "codes"),
    [
        (" three\n+check();\n", {LEFT}),
        ("wrapped by a mailer\n-\tfree(p);\n", {LEFT}),
        ("diff --git a/y.c b/y.c\nindex 1234567..89abcde\n-- \n", {CUT}),
        (f"Index: src/moved.c\n{'=' * 67}\n", {CUT}),
        ("Only in debug builds: the check is slow.\n", set()),
        ("\nNotes:\n- a list\n+ of words\n----------\n-- \nA signature\n", set()),
    ],
)
def test_what_follows_the_last_hunk(store, rest, codes):
    assert result(store, DIFF + rest)[1] == codes


@pytest.mark.parametrize("rest", ["", "-- \n2.39.5\n", "--- /dev/null\n+++ b/y.c\n" + NEW_FILE])
@pytest.mark.parametrize(("count", "codes"), [(5, set()), (6, {CUT})])
def test_a_hunk_may_lack_its_last_context(store, rest, count, codes):
    """With two lines of context before the change, a third missing line is no context."""
    files = {"x.c": "zero\n\none\ntwo\n\n\nthree\n"}
    patch = f"--- a/x.c\n+++ b/x.c\n@@ -2,{count} +2,{count} @@\n \n one\n-two\n+2\n{rest}"
    after, found = result(store, patch, files)
    assert (after["x.c"], found) == (files["x.c"].replace("two", "2"), codes)
    assert ("y.c" in after) == ("y.c" in rest)


@pytest.mark.parametrize(
    ("stat", "signature", "codes"),
    [
        (" src/x.c | 2 +-\n", "", set()),
        (" src/x.c | 1 +\n", "", set()),
        (" src/x.c | 5 +++--\n", "", {CUT}),
        (" src/x.c | 2 +-\n src/y.c | 1 +\n", "-- \n2.39.5\n", {CUT}),
        (" ChangeLog | 1 +\n src/x.c | 2 +-\n", "", {CUT}),
        (" ChangeLog | 1 +\n src/x.c | 2 +-\n", "-- \n2.39.5\n", set()),
    ],
)
def test_a_diffstat_that_lists_more_than_follows(store, stat, signature, codes):
    assert result(store, mail(DIFF, stat, signature)) == (result(store, DIFF)[0], codes)


def test_a_mail_that_lost_its_whole_diff_is_reported(store):
    assert result(store, mail("") + mail(DIFF))[1] == {CUT}
    assert result(store, mail("", stat="") + mail(DIFF))[1] == set()


def test_a_diff_after_an_encoded_mail_is_not_lost(store):
    head = "From: U <u@project.test>\nSubject: Mend\nContent-Transfer-Encoding: base64\n\n"
    encoded = head + base64.encodebytes(DIFF.encode()).decode()
    assert result(store, encoded) == result(store, DIFF)
    with pytest.raises(ExecutorError, match="encoded mail"):
        read(store, f"{encoded}--- /dev/null\n+++ b/y.c\n{NEW_FILE}")


def test_doubts_stay_with_a_patch_that_is_handed_over(store):
    (fix,) = read(store, DIFF + "Only in b: guard.c\n")
    (again,) = read_patch_file(store, fix_as_patch(store, fix, SOMEBODY))
    assert (again.patch, again.doubts) == (fix.patch, fix.doubts) and fix.doubts


@pytest.mark.parametrize(
    ("rest", "assurance"), [("", "equivalent"), ("Only in b: y.c\n", "review")]
)
def test_a_doubt_reaches_the_verdict(repo, executors, rest, assurance):
    repo.commit(TREE)
    executor = executors.connect(repo)
    job = executor.open_job("w", [executor.upload_patch("w", (DIFF + rest).encode())])
    job.apply_fixes()
    assert finish(job)["outcome"]["assurance"] == assurance
    assert ("Only in b: y.c" in repo.git("log", "-1", "--format=%B")) == bool(rest)


@pytest.mark.parametrize("gap", ["\t", "    "])
@pytest.mark.parametrize(
    ("absent", "present"),
    [
        ("(nonexistent)", "(revision 12)"),
        ("(revision 0)", "(working copy)"),
        ("Thu Jan  1 00:00:00 1970", "Mon Jan  8 10:00:00 2024"),
        ("1970-01-01 00:00:00 +0000", "8 Jan 2024 10:00:00 -0000"),
    ],
)
def test_a_date_is_no_part_of_a_name_and_may_say_that_it_is_absent(store, gap, absent, present):
    patch = f"--- a/src/y.c{gap}{absent}\n+++ b/src/y.c{gap}{present}\n{NEW_FILE}"
    patch += (
        f"--- a/src/x.c{gap}{present}\n+++ b/src/x.c{gap}{absent}\n@@ -1,2 +0,0 @@\n-one\n-two\n"
    )
    assert result(store, patch) == ({"src/empty.c": "", "src/y.c": "new\n"}, set())


@pytest.mark.parametrize("options", [[], ["--reverse"], ["--abbrev-commit"]])
def test_a_log_is_applied_oldest_first(store, repo, options):
    repo.commit(TREE)
    repo.commit({"src/x.c": "one\n2\n"}, "First")
    repo.commit({"src/x.c": "one\n2 or 3\n"}, "Second")
    log = repo.git("log", "-p", "-2", *options) + "\n"
    assert [fix.message for fix in read(store, log)] == ["First\n", "Second\n"]
    assert result(store, log) == (TREE | {"src/x.c": "one\n2 or 3\n"}, set())


def test_the_command_above_an_indented_diff_is_no_part_of_the_message(store):
    [fix] = read(store, "Mend it\n\n" + textwrap.indent(f"diff -ru a b\n{DIFF}", "  "))
    assert fix.message == "Mend it\n"


def test_changed_lines_that_look_like_a_header_stay_in_their_hunk(store):
    files = {"x.sql": "one\n-- old\ntwo\nthree\nfour\n"}
    hunks = "@@ -1,2 +1,2 @@\n one\n--- old\n+++ new\n\n@@ -4,2 +4,2 @@\n three\n-four\n+4\n"
    after = {"x.sql": "one\n++ new\ntwo\nthree\n4\n"}
    assert result(store, f"--- a/x.sql\n+++ b/x.sql\n{hunks}", files) == (after, set())


def test_dep3_fields(store):
    origin = f"Origin: upstream, https://forge.test/o/tiny/commit/{ID}\n"
    head = "Description: Mend it\n It was wrong.\n .\n Badly.\nAuthor: A, B <a@project.test>\n"
    (fix,) = read(store, f"{head}{origin}Last-Update: 2024-01-01\n---\n{DIFF}")
    assert fix.author == "A, B <a@project.test> 1704067200 +0000"
    assert fix.message == f"Mend it\n\nIt was wrong.\n\nBadly.\n\n{origin}"
    assert fix.url == origin.split()[-1]


TAG = f"Upstream-Status: Backport [https://forge.test/commit/{ID}]\n"
PLACES_OF_A_TAG = {
    "in the message": lambda text, tag: text.replace("---\n", f"{tag}---\n", 1),
    "above the mail": lambda text, tag: f"CVE: CVE-2099-0001\n{tag}\n{text}",
    "among its headers": lambda text, tag: text.replace("Subject:", f"{tag}Subject:", 1),
    "below the dashes": lambda text, tag: text.replace("---\n", f"---\n{tag}", 1),
}


@pytest.mark.parametrize("place", PLACES_OF_A_TAG.values(), ids=PLACES_OF_A_TAG)
def test_each_patch_keeps_its_own_citation_wherever_that_stands(store, place):
    other = TAG.replace(ID, "ab" * 20)
    [plain] = read(store, mail(DIFF))
    fixes = read(store, place(mail(DIFF), TAG) + mail(DIFF) + place(mail(DIFF), other))
    said = [fix.message.removeprefix(plain.message).strip() for fix in fixes]
    assert said == [TAG.strip(), "", other.strip()] and not any(fix.doubts for fix in fixes)


def test_a_cover_letter_s_citation_is_not_the_first_patch_s(store):
    letter = f"From: A <a@project.test>\nSubject: [PATCH 0/1] Mend it\n\n{TAG}\n"
    assert ID not in read(store, letter + mail(DIFF))[0].message


def test_a_tag_below_a_quoted_diff_begins_no_patch(store):
    [fix] = read(store, mail(DIFF).replace("---\n", f"{DIFF}\n{TAG}---\n", 1))
    assert TAG in fix.message


def test_an_exported_mercurial_changeset(store):
    head = (
        f"# HG changeset patch\n# User U <u@project.test>\n# Date 1704067200 -3600\n# Node ID {ID}"
    )
    (fix,) = read(store, f"{head}\nMend it\n\ndiff -r 1234567 -r 89abcde src/x.c\n{DIFF}")
    assert fix.author == "U <u@project.test> 1704067200 +0100"
    assert (fix.message, fix.commit) == (f"Mend it\n\n(from Mercurial changeset {ID})\n", "")


TEXTS = st.lists(st.sampled_from(["a\n", "b\n", "\n", "- c\n", "! d\n", "*** 1 ****\n", "\te\n"]))


def test_a_context_diff_reads_as_the_unified_one_that_gnu_diff_makes(tmp_path):
    @settings(max_examples=100)
    @given(TEXTS, TEXTS, st.sampled_from(["", "no newline"]), st.integers(0, 3))
    def check(old, new, end, context):
        (tmp_path / "x.orig").write_text("".join(old))
        (tmp_path / "x").write_text("".join(new) + end)
        commands = (["diff", f"-{form}{context}", "x.orig", "x"] for form in "CU")
        made = (subprocess.run(each, cwd=tmp_path, capture_output=True).stdout for each in commands)
        assert parse_diff(next(made)) == parse_diff(next(made))

    check()


def text_of(name, state):
    """Two lines differ by state, far enough apart to make two hunks."""
    middle = "".join(f"{name} line {n}\n" for n in range(8))
    return f"{name} top {state}\n{middle}{name} end {state}\nlast\nlines\n\n"


def diff_of(name, differ=difflib.unified_diff, tops=("a/", "b/")):
    sides = (text_of(name, state).splitlines(keepends=True) for state in ("flawed", "fixed"))
    return "".join(differ(*sides, *(f"{top}src/{name}" for top in tops)))


def git_diff_of(name):
    return f"diff --git a/src/{name} b/src/{name}\nindex 1234567..89abcde 100644\n{diff_of(name)}"


SENDER = "U <u@project.test>"
JOINED_FORMS = {
    "unified": diff_of,
    "git": git_diff_of,
    "no prefix": lambda name: diff_of(name, tops=("", "")),
    "quilt": lambda name: f"Index: t/src/{name}\n{'=' * 67}\n" + diff_of(name, tops=("t.o/", "t/")),
    "context": lambda name: diff_of(name, difflib.context_diff),
    "indented": lambda name: textwrap.indent(diff_of(name), "  ", lambda line: True),
    "indented context": lambda name: textwrap.indent(diff_of(name, difflib.context_diff), "\t"),
    "trimmed": lambda name: diff_of(name).removesuffix(" \n"),
    "CRLF mail": lambda name: mail(git_diff_of(name), "").replace("\n", "\r\n"),
    "mbox": lambda name: mail(git_diff_of(name), f" src/{name} | 4 ++--\n"),
    "bare mail": lambda name: mail(diff_of(name), f" src/{name} | 4 ++--\n", "").partition("\n")[2],
    "stat": lambda name: f"Mend\n---\n src/{name} | 4 ++--\n\n{diff_of(name)}",
    "show": lambda name: f"commit {ID}\nAuthor: {SENDER}\n\n    Mend\n\n{git_diff_of(name)}",
    "DEP-3": lambda name: f"Description: Mend\nAuthor: {SENDER}\n\n{diff_of(name)}",
    "hg": lambda name: f"# HG changeset patch\n# User {SENDER}\nMend\n\n{diff_of(name)}",
    "normal": lambda name: f"diff a/src/{name} b/src/{name}\n1c1\n< flawed\n---\n> fixed\n",
    "binary": lambda name: f"Binary files a/src/{name} and b/src/{name} differ\n",
}
NEVER_APPLIED = {"normal", "binary"}


def test_each_hunk_of_patches_joined_in_any_order_is_applied_or_reported(store):
    @settings(max_examples=250)
    @given(st.lists(st.sampled_from(sorted(JOINED_FORMS)), min_size=1, max_size=5))
    def check(forms):
        named = {f"f{number}.c": form for number, form in enumerate([*forms, "unified"])}
        files = {f"src/{name}": text_of(name, "flawed") for name in named}
        patch = "".join(JOINED_FORMS[form](name) for name, form in named.items())
        after, codes = result(store, patch, files)
        left = {f for name, f in named.items() if after[f"src/{name}"] != text_of(name, "fixed")}
        assert after.keys() == files.keys()
        assert bool(codes & {LEFT, CONFLICT}) == bool(left)
        # An indented diff may be a quotation, or pass for the context that a hunk lacks.
        assert left <= NEVER_APPLIED or {"indented", "indented context"} & {*forms}

    check()


@pytest.mark.parametrize("form", sorted(JOINED_FORMS.keys() - NEVER_APPLIED))
def test_each_form_alone_is_applied_with_no_doubt(store, form):
    before, after = ({"src/x.c": text_of("x.c", state)} for state in ("flawed", "fixed"))
    assert result(store, JOINED_FORMS[form]("x.c"), before) == (after, set())


def test_the_names_below_an_empty_new_file_are_its_own_only_if_they_are_alike(store):
    header = "diff --git a/old/y.c b/old/y.c\nnew file mode 100644\n"
    moved = result(store, f"{header}--- /dev/null\n+++ b/src/y.c\n{NEW_FILE}")[0]
    assert moved == TREE | {"src/y.c": "new\n"}
    assert result(store, header + DIFF)[0] == TREE | {"old/y.c": "", "src/x.c": "one\n2\n"}


@pytest.mark.parametrize("below_dashes", ["", " src/x.c | 2 +-\n\n", "A note for the list.\n\n"])
def test_a_diff_that_a_message_quotes_is_no_doubt_unless_it_is_a_reply(store, below_dashes):
    quoting = mail(DIFF, below_dashes).replace("\n---\n", f"\n{textwrap.indent(DIFF, '> ')}---\n")
    fixed = TREE | {"src/x.c": "one\n2\n"}
    assert result(store, quoting) == (fixed, set())
    assert result(store, quoting.replace("Subject: ", "Subject: Re: ")) == (fixed, {LEFT})
