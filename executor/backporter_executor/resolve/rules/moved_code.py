"""Code that lives in another file here: its hunks are looked for by their content.

For example:

    upstream mends parse_header() in http/headers.c, which it split off from http.c
    the stable tree has that function in http.c, so the hunk goes there
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from msgspec.structs import replace

from backporter_executor.base.textfile import decode_text, is_binary, split_lines
from backporter_executor.fixes.diff import FileDiff, Hunk
from backporter_executor.git.search import grep
from backporter_executor.git.store import Store
from backporter_executor.resolve import thresholds
from backporter_executor.resolve.files.tasks import FileTask, task_for
from backporter_executor.resolve.files.upstream import FileEdit
from backporter_executor.resolve.hunks.locate import HunkMatch, locate
from backporter_executor.resolve.hunks.splice import hunks_between
from backporter_executor.resolve.model import Adaptation
from backporter_executor.syntax.path_kinds import kind_of
from backporter_executor.syntax.source import MAX_SOURCE_BYTES

RULE = "moved-code"

# In a hunk's heading. A bracket after a keyword holds a receiver, a visibility or parameters.
_FUNCTION = re.compile(rb"\b(?!(?:func|function|pub)\b)\w+(?= ?\()")
_NO_NAME = re.compile(rb"""(["'`]).*?\1|(?://|/\*|#|^\s*\* ).*""")  # a string or a comment
_PROBES = 4  # for each hunk
_PLAIN_LINES = 12  # of each hunk, looked for as they are before any costlier search
_MAX_FILES = 6  # that are read, of those with the most hits


def divide(
    store: Store, tree: str, upstream_tree: str | None, edit: FileEdit, task: FileTask, origin: str
) -> tuple[FileTask | None, list[FileTask]]:
    """What stays with the file of `task`, if anything, and a task for each other file.

    `origin` is the one file to try, where history shows that upstream took the code from it.
    """
    hunks = _hunks(store, edit)
    path = task.change.path
    lost = _lost(hunks, store.file(tree, path) or b"")
    candidates = [origin] if origin else _candidates(store, tree, path, lost)
    if not (homes := _find_homes(store, tree, upstream_tree, candidates, lost)):
        return task, []
    if not task.stable and len(only := set(homes.values())) == 1:
        homes = dict.fromkeys(hunks, only.pop())
    moved = []
    for home in dict.fromkeys(homes.values()):
        part = FileDiff(hunks=tuple(hunk for hunk in hunks if homes.get(hunk) == home))
        share = FileEdit(edit.old_path, edit.old_path, diff=part)
        moved.append(task_for(store, share, home, home, store.entry(tree, home)))
    if not (staying := [hunk for hunk in hunks if hunk not in homes]):
        return None, moved
    rest = _with_only(store, edit, staying)
    return task_for(store, rest, path, task.change.new_path, task.stable), moved


def note(task: FileTask) -> Adaptation:
    message = f"the code that the fix changes in {task.change.upstream_path} is in this file here"
    return Adaptation(RULE, task.change.path, message)


def _hunks(store: Store, edit: FileEdit) -> Sequence[Hunk]:
    if edit.old_path != edit.new_path:
        return []
    if edit.diff:
        return edit.diff.hunks
    sides = [side for side in (edit.old, edit.new) if side and side.is_file]
    if len(sides) < 2 or any(store.size(side.oid) > MAX_SOURCE_BYTES for side in sides):
        return []
    old, new = (store.read(side.oid) for side in sides)
    return [] if is_binary(old) else hunks_between(split_lines(old), split_lines(new))


def _lost(hunks: Sequence[Hunk], stable: bytes) -> list[Hunk]:
    """The hunks of which the stable file has neither the function nor the lines."""
    homeless = [hunk for hunk in hunks if not _is_plainly_in(hunk, stable)]
    sites = locate(homeless, split_lines(stable)) if homeless else []
    return [
        h
        for h, site in zip(homeless, sites, strict=True)
        if site.worth < thresholds.MOVED_SIMILARITY
    ]


def _is_plainly_in(hunk: Hunk, stable: bytes) -> bool:
    function = _FUNCTION.search(hunk.heading.encode())
    found = [line in stable for line in map(bytes.strip, hunk.old[:_PLAIN_LINES]) if len(line) > 8]
    return bool(function and function[0] in stable) or 3 * sum(found) > 2 * len(found)


def _with_only(store: Store, edit: FileEdit, hunks: Sequence[Hunk]) -> FileEdit:
    if edit.diff:
        return replace(edit, diff=replace(edit.diff, hunks=tuple(hunks)))
    assert edit.old and edit.new
    lines = split_lines(store.read(edit.old.oid))
    for hunk in reversed(hunks):
        lines[hunk.start : hunk.start + len(hunk.old)] = hunk.new
    return replace(edit, new=replace(edit.new, oid=store.write_blob(b"".join(lines))))


def _find_homes(
    store: Store,
    tree: str,
    upstream_tree: str | None,
    candidates: Sequence[str],
    hunks: Sequence[Hunk],
) -> dict[Hunk, str]:
    """The stable file for each of the hunks that has clearly one."""
    texts = {other: store.file(tree, other) or b"" for other in candidates}
    sites = {other: locate(hunks, split_lines(text)) for other, text in texts.items()}
    homes = {}
    for n, hunk in enumerate(hunks):
        ranked = sorted(((found[n].worth, other) for other, found in sites.items()), reverse=True)
        best = [other for worth, other in ranked if ranked[0][0] - worth < thresholds.MOVED_LEAD]
        if len(best) > 1:
            best = _with_its_names(hunk, {other: texts[other] for other in best})
        if len(best) != 1:
            continue
        site = sites[home := best[0]][n]
        is_found = site.is_sure and site.worth >= thresholds.MOVED_SIMILARITY
        if is_found and not _is_a_twin(store, upstream_tree, home, hunk, site):
            homes[hunk] = home
    return homes


def _with_its_names(hunk: Hunk, texts: Mapping[str, bytes]) -> list[str]:
    """Of files that fit alike, those that lack no name of the added code which another has."""
    added = (_NO_NAME.sub(b" ", line) for line in set(hunk.new).difference(hunk.old))
    names = set(re.findall(rb"(?<![\w.>])[A-Za-z_]\w*", b"".join(added)))
    known = {path: names.intersection(re.findall(rb"\w+", text)) for path, text in texts.items()}
    return [path for path, own in known.items() if all(own >= each for each in known.values())]


def _candidates(store: Store, tree: str, path: str, hunks: Sequence[Hunk]) -> list[str]:
    """The files of the same sort that have most of the hunks' longest lines and names."""
    probes = {probe for hunk in hunks for probe in _probes(hunk)}
    hits = grep(store, tree, sorted(probes), limit=1 << 20)[0] if probes else []
    found = {(hit.path, probe) for hit in hits for probe in probes if probe in hit.text}
    spread = Counter(probe for _, probe in found)
    votes: Counter[str] = Counter()
    for other, probe in sorted(found):
        if other != path and _sort(other) == _sort(path):
            votes[other] += 1000 // spread[probe]
    entries = ((other, store.entry(tree, other)) for other, _ in votes.most_common(_MAX_FILES))
    return [other for other, e in entries if e and store.size(e.oid) <= MAX_SOURCE_BYTES]


def _probes(hunk: Hunk) -> list[str]:
    lines = {decode_text(line).strip() for line in hunk.old}
    names = set(re.findall(r"[A-Za-z_]\w{7,}", " ".join([hunk.heading, *lines])))
    longest = [sorted(texts, key=lambda text: (-len(text), text)) for texts in (lines, names)]
    return [text for texts in longest for text in texts[:_PROBES] if len(text) >= 8]


def _sort(path: str) -> tuple[str, str]:
    return kind_of(path), PurePosixPath(path).suffix


def _is_a_twin(
    store: Store, upstream_tree: str | None, home: str, hunk: Hunk, site: HunkMatch
) -> bool:
    """Whether this is like code that upstream has as well and left alone, as in another backend."""
    if not upstream_tree:
        return not (site.under_heading or site.likeness == 1)
    entry = store.entry(upstream_tree, home)
    if not entry or not entry.is_file or not store.has(entry.oid):
        return False
    theirs = locate([hunk], split_lines(store.read(entry.oid)))[0]
    return theirs.likeness > site.likeness - thresholds.MOVED_LEAD
