"""A build file in which the fix only lists the files that it adds.

    upstream    TESTS = test7 test8 test9     the fix adds test10
    stable      TESTS = test7 test8           it goes after test8, the nearest that is here too

How the list is wrapped, and what else is in it, makes no difference.
"""

import posixpath
import re
from collections.abc import Collection, Sequence
from itertools import takewhile

from backporter_executor.base.sequences import cut, inner_differences
from backporter_executor.base.textfile import split_lines
from backporter_executor.resolve import thresholds
from backporter_executor.resolve.code.ordering import is_alphabetical
from backporter_executor.resolve.lines.file_merge import PartialMerge
from backporter_executor.resolve.lines.merge import Versions
from backporter_executor.resolve.model import Adaptation
from backporter_executor.resolve.rules import companions
from backporter_executor.syntax.path_kinds import is_build_file, kind_of

RULE = "file-list"

_WORD = re.compile(rb"[^\s\\]+")
_LINE = re.compile(rb"(?:.*\\\r?\n)*.*")  # with those that it continues on
_ITEM = re.compile(rb"""(['"]?)([\w./-]+)(['"]?,?)""")


def settle(path: str, new_files: Collection[str], versions: Versions) -> PartialMerge | None:
    """The stable file with the new names in its lists. `new_files` are those that the fix adds."""
    if not is_build_file(path) or not new_files:
        return None
    old, new = (_WORD.findall(b"".join(side)) for side in (versions.old, versions.new))
    edits = inner_differences(old, new)
    named = [_file_named(word, new_files) for edit in edits for word in cut(new, edit.added)]
    if not named or not all(named) or any(edit.removed for edit in edits):
        return None
    text: bytes | None = b"".join(versions.stable)
    for index in (index for edit in edits for index in edit.added):
        text = text and _with_item(text, new, index)
    if text:
        message = "the list of files differs here; the fix's new files went beside their neighbours"
        return PartialMerge(split_lines(text), adaptations=[Adaptation(RULE, path, message)])
    if set(map(kind_of, named)) == {"test"}:
        return PartialMerge(versions.stable, adaptations=[companions.note("test", path)])
    return None


def _file_named(word: bytes, files: Collection[str]) -> str:
    """The file that `word` lists, with its suffix, with another such as `.o`, or with none."""
    item = _ITEM.fullmatch(word)
    stem = item and _stem(item[2].decode())
    return next((path for path in files if _stem(path) == stem), "")


def _with_item(text: bytes, words: Sequence[bytes], index: int) -> bytes | None:
    """After the nearest earlier item of upstream's list, which must be in no other list."""
    item = words[index]
    for earlier in reversed(words[:index]):
        if _shape(earlier) != _shape(item):
            return None  # the list begins here
        found = list(re.finditer(rb"(?<!\S)%s(?![^\s\\])" % re.escape(earlier), text))
        if len(found) == 1 and words.count(earlier) == 1:
            before = _last_if_unsorted(text, found[0], words, index)
            end = before.end()
            indent = text[text.rfind(b"\n", 0, end) + 1 : before.start()]
            rest = re.match(rb"[ \t]*\\?\r?\n", text[end:])
            has_own_line = rest and not indent.strip() and (b"\\" in rest[0] or b"\\\n" not in text)
            gap = rest[0] + indent if rest and has_own_line else b" "
            return text[:end] + gap + item + text[end:]
    return None


def _last_if_unsorted(
    text: bytes, neighbour: re.Match[bytes], words: Sequence[bytes], index: int
) -> re.Match[bytes]:
    """In an alphabetical list the neighbour means nothing. A list in no order grows at its end."""
    line = next(each for each in _LINE.finditer(text) if each.end() >= neighbour.end())
    kind = _shape(words[index])
    ours = [each for each in _WORD.finditer(text, *line.span()) if _shape(each[0]) == kind]
    theirs = takewhile(lambda word: _shape(word) == kind, reversed(words[: index + 1]))
    lists = [word.decode() for word in theirs][::-1], [each[0].decode() for each in ours]
    is_long = min(map(len, lists)) >= thresholds.FEWEST_SORTED
    is_unsorted = is_long and is_alphabetical(lists[0]) and not is_alphabetical(lists[1])
    return ours[-1] if is_unsorted else neighbour


def _shape(word: bytes) -> tuple[bytes, bytes] | None:
    """The quotes and the comma around a file's name. None for any other word."""
    item = _ITEM.fullmatch(word)
    return (item[1], item[3]) if item else None


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]
