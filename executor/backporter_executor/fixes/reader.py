"""Reading the diffs in a text: Git's, plain unified and context diffs, indented or not.

Every line is accounted for. It belongs to a diff, or it is prose, or it looks like a change that
cannot be applied and becomes a doubt. Damage inside a diff is refused.
"""

import re
from posixpath import basename

from msgspec import Struct

from backporter_executor.base.findings import Finding
from backporter_executor.base.textfile import decode_text, split_lines
from backporter_executor.fixes import context, git_headers, unified
from backporter_executor.fixes.diff import (
    FileDiff,
    bad_patch,
    may_be_cut,
    may_be_reversed,
    not_applied,
)
from backporter_executor.fixes.diff_paths import (
    NO_FILE,
    InTree,
    NamedDiff,
    file_name,
    git_names,
    settle_paths,
)
from backporter_executor.fixes.folder_notes import folder_notes
from backporter_executor.fixes.lines import Lines
from backporter_executor.git.objects import SYMLINK

UNINDENTED_DIFF = rb"(?:diff --git |@@ -\d|\*\*\* \d+(?:,\d+)? \*\*\*\*)"
# What begins a change, wherever it stands, also behind the lines of `git log --graph`. The rest
# are all that diff and version control systems print for a change that they do not show.
_SIGN_OF_CHANGE = re.compile(
    rb"^(?:[ \tX>|]*%s|GIT binary patch"
    rb"|\d+(?:,\d+)?[acd](?:\d+(?:,\d+)?)?\r?$"
    # A folder's name may hold spaces, but so does a sentence that begins in the same way.
    rb"|[ \t]*Only in (?:\S+: |[^:/\n]*/[^:\n]*: |[^:\n]*: [^\s.]*\.\w+\r?$)"
    rb"|[ \t]*(?:Binary files|Files|Symbolic links) \S.* differ\r?$"
    rb"|[ \t]*File \S.{0,4096} is a [a-z ]{1,30} while file |Binary file .* has changed"
    rb"|Cannot display: file marked as|Property changes on: "
    rb"|Submodule \S+ [0-9a-f]{7,64}\.\.|\* Unmerged path "
    rb"|cvs \w+: .*, no comparison available|=== renamed (?:file|directory) ').*" % UNINDENTED_DIFF,
    re.MULTILINE,
)
_LIST_ITEM = re.compile(rb"[-+] \S")
_COLOURED = re.compile(rb"\x1b\[[\d;]*m(?:diff |@@ -|--- |\*\*\* )")
_INDENT = re.compile(rb"[ \tX]*")  # GNU patch takes an X too, which shell archives put there
# How `diff -N` and Subversion date a file that is absent.
_ABSENT = re.compile(
    rb"[\t ](?:1970-01-01 |1969-12-31 |Thu Jan +0?1 .* 1970|Wed Dec 31 .* 1969"
    rb"|\((?:nonexistent|revision 0)\))"
)


class Reading(Struct, frozen=True):
    prose: bytes  # what stands above the first diff
    diffs: list[FileDiff]
    doubts: list[Finding]


def parse_diff(data: bytes) -> list[FileDiff]:
    """The diffs of a fix that was read before, so that its doubts are known."""
    return _Reader(data, has_whole_hunks=True).read(lambda _path: False).diffs


def read_diffs(data: bytes, in_tree: InTree) -> Reading:
    return _Reader(data).read(in_tree)


def changes_in_prose(prose: bytes) -> list[Finding]:
    return [not_applied(decode_text(sign[0])) for sign in _SIGN_OF_CHANGE.finditer(prose)]


class _Reader:
    def __init__(self, data: bytes, *, has_whole_hunks: bool = False) -> None:
        self._lines = Lines(data, has_whole_hunks=has_whole_hunks)
        self._named: list[NamedDiff] = []
        self._bare_headers: list[str] = []  # the files that they name
        self._doubts: list[Finding] = []
        self._notes = folder_notes(data)
        self._prose_end: int | None = None
        self._follows_hunk = False  # with nothing between but lines that could be context
        # An indented diff above one that is not is a quotation, or Git's --interdiff.
        self._awaits_unindented = bool(re.search(b"(?m)^" + UNINDENTED_DIFF, data))

    def read(self, in_tree: InTree) -> Reading:
        lines = self._lines
        while lines:
            start = lines.position
            if self._read_diff():
                self._prose_end = start if self._prose_end is None else self._prose_end
                self._awaits_unindented, self._follows_hunk = False, True
            else:
                self._pass_over_line()
        changed = {name for each in self._named for name in (each.old, each.new)}
        for name in self._bare_headers:
            if name not in changed:
                self._doubts.append(may_be_cut(f"{name} has a header and no change"))
        if backwards := next((each for each in self._named if each.is_named_backwards), None):
            self._doubts.append(may_be_reversed(f"it goes from {backwards.old} to {backwards.new}"))
        diffs = settle_paths(self._named, in_tree)
        for diff in diffs:
            if diff.new_mode == SYMLINK:
                raise bad_patch(f"a patch file may not create a symbolic link: {diff.new_path}")
        prose = lines.before(lines.position if self._prose_end is None else self._prose_end)
        prose = b"".join(line for line in split_lines(prose) if not self._is_note(line))
        return Reading(prose, diffs, self._doubts)

    def _read_diff(self) -> bool:
        """Read one file's diff, if one begins here."""
        lines, indent = self._lines, _INDENT.match(self._lines[0])
        lines.indent = indent[0] if indent and not self._awaits_unindented else b""
        # CRs on a diff's own header show that an editor added one to every line.
        lines.hides_crs = lines[0].endswith(b"\r\n") and lines[1].endswith(b"\r\n")
        start = lines.position
        named = self._git_diff() if lines[0].startswith(b"diff --git ") else self._plain_diff()
        lines.indent, lines.hides_crs = b"", False
        if not named:
            return lines.position > start
        diff, old, new = named
        # Where headers and hunks disagree, the hunks count, or some of their lines would be lost.
        diff.is_added &= not any(hunk.old for hunk in diff.hunks)
        diff.is_deleted &= not any(hunk.new for hunk in diff.hunks)
        if diff.is_added and diff.is_deleted:
            raise bad_patch(f"the patch is damaged: it both adds and deletes {new}")
        if diff.hunks or diff.is_binary or git_headers.needs_no_content(diff):
            self._named.append(named)
        elif lines:
            self._bare_headers.append(old if new == NO_FILE else new)
        else:
            raise bad_patch(f"the patch is cut off: {new} has a header and no change")
        return True

    def _git_diff(self) -> NamedDiff:
        lines = self._lines
        names = git_names(lines.take().removeprefix(b"diff --git ").rstrip())
        diff = git_headers.read_headers(lines)
        if lines[0].startswith((b"GIT binary patch", b"Binary files ")):
            git_headers.read_binary(lines, diff, names[1])
        elif self._has_own_names(diff, names) and (named := self._plain_diff(diff)):
            # The first line may have been edited less carefully, but it names both sides.
            is_one_sided = NO_FILE in (named.old, named.new) and {named.old, named.new} & {*names}
            return NamedDiff(diff, *names) if is_one_sided else named
        else:
            diff.hunks = unified.read_hunks(lines, names[1], self._doubts)
        return NamedDiff(diff, *names)

    def _has_own_names(self, diff: FileDiff, names: tuple[str, str]) -> bool:
        """After a change that needs no hunks, `---` and `+++` may begin another file's diff."""
        below = {basename(file_name(self._lines[ahead][4:])) for ahead in (0, 1)}
        return not git_headers.needs_no_content(diff) or basename(names[1]) in below

    def _plain_diff(self, diff: FileDiff | None = None) -> NamedDiff | None:
        lines = self._lines
        marks = lines[0][:4], lines[1][:4]
        is_context = marks == (b"*** ", b"--- ") and context.HUNK_START.match(lines[2])
        if is_context or marks == (b"--- ", b"+++ "):
            fields = lines.take()[4:], lines.take()[4:]
        elif marks in ((b"+++ ", b"@@ -"), (b"--- ", b"@@ -")):  # one name is enough for GNU patch
            fields = (lines.take()[4:],) * 2
        else:
            return None
        diff, (old, new) = diff or FileDiff(), map(file_name, fields)
        name = old if new == NO_FILE else new
        while lines[0].isspace() or lines[0].startswith(b"index "):  # left by an edit by hand
            lines.take()
        if is_context:
            diff.hunks = context.read_hunks(lines, name)
        else:
            diff.hunks = unified.read_hunks(lines, name, self._doubts)
        if diff.hunks:
            diff.is_added |= _is_absent(fields[0], diff.hunks[0].old)
            diff.is_deleted |= _is_absent(fields[1], diff.hunks[0].new)
        return NamedDiff(diff, old, new)

    def _pass_over_line(self) -> None:
        line, is_below_diff = self._lines.take(), self._prose_end is not None
        if line.startswith((b"diff --cc ", b"diff --combined ")):
            raise bad_patch("the patch is a merge's combined diff: give a diff against one parent")
        if _COLOURED.match(line):
            raise bad_patch("the patch was saved with colours: make it again with --no-color")
        if is_below_diff and line.startswith(b"@@ -"):
            header = decode_text(line[:60])
            raise bad_patch(f"the patch is damaged: a hunk belongs to no file: {header}")
        if not self._lines and line.startswith((b"--- ", b"diff ")):
            raise bad_patch("the patch is cut off in a file's header")
        if line.startswith(b"Index: ") and self._has_only_ruler():
            self._doubts.append(may_be_cut(f"{decode_text(line).strip()} has no change below it"))
        is_stray = is_below_diff and unified.CHANGED_LINE.match(line)
        if is_stray and (self._follows_hunk or not _LIST_ITEM.match(line)):
            self._doubts.append(not_applied(f"a line outside any hunk: {decode_text(line)}"))
        elif self._is_note(line):
            self._doubts.append(not_applied(decode_text(line)))
        else:
            self._doubts += changes_in_prose(line)
        self._follows_hunk &= line[:1].isspace()

    def _is_note(self, line: bytes) -> bool:
        return line.rstrip(b"\r\n") in self._notes

    def _has_only_ruler(self) -> bool:
        """Subversion prints no more than that of a file that is moved, copied or empty."""
        lines = self._lines
        return lines[0].startswith(b"====") and (not lines[1] or lines[1].startswith(b"Index: "))


def _is_absent(field: bytes, content: list[bytes]) -> bool:
    return file_name(field) == NO_FILE or bool(_ABSENT.search(field[-100:]) and not content)
