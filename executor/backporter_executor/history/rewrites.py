"""Later upstream commits that rewrite a fix's own statements, whether or not they name it.

    the fix          + used = size < 16 ? size : 16;
    a day later      - used = size < 16 ? size : 16;
                     + used = size < 15 ? size : 15;

Statements are compared, not lines, so a reformat or a new comment is no rewrite. Nor is a move.
Upstream also builds on a fix and tidies it. A rewrite counts as a correction if it does little
else, and its subject does not speak of tidying.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from backporter_executor.base.sequences import align, common_ends
from backporter_executor.git.objects import Commit, Entry
from backporter_executor.git.queries import query
from backporter_executor.git.store import Difference, Store
from backporter_executor.semantics.divergence import text_or_nothing
from backporter_executor.semantics.versions import UnreadableError, read_source
from backporter_executor.syntax.model import Words
from backporter_executor.syntax.path_kinds import data_kind, kind_of
from backporter_executor.syntax.source import Source, excerpts

# A mistake in a fix shows within days. What comes later is mostly the project's ordinary work.
SOON_SECONDS = 14 * 24 * 3600
# A commit to more files is a sweep through the project, such as a change of an API.
_MAX_FILES = 8
_MAX_COMMITS = 50  # that are read, of those which change the fix's files in that time
_MAX_PATHS = 100  # of the fix
# The statements that a commit may add and remove besides, and still be about the fix alone.
_MAX_OTHER_STATEMENTS = 4
# The same where its subject speaks of a fault. A larger commit mends something else on its way.
_MAX_OTHER_STATEMENTS_IN_A_FIX = 20
_FAULT = re.compile(
    r"\b(fix|bug|correct|incorrect|wrong|regress|revert|br(eak|oke)|crash|leak|overflow|bypass)"
    r"|off.by.one|incomplete|\bCVE-",
    re.IGNORECASE,
)
_TIDYING = re.compile(
    r"refactor|clean.?up|tidy|simplif|renam|redundant|unnecessary|unused|\bstyle|\blint|\bcasts?\b"
    r"|warning|codeql|deprecat",
    re.IGNORECASE,
)


class Rewrite(NamedTuple):
    commit: str
    path: str
    words: Words  # the first of the fix's statements that it takes away
    is_correction: bool


class Edit(NamedTuple):
    """The statements that a commit removes from its code and adds to it, less those it moves."""

    removed: Counter[Words]
    added: Counter[Words]


def code_difference(store: Store, commit: Commit, parent: str = "") -> Difference:
    """Against `parent`, or else the first parent that a shallow clone still has."""
    parent = parent or next(filter(store.has, commit.parents), "")
    difference = store.diff(store.commit(parent).tree if parent else store.empty_tree, commit.tree)
    return {path: sides for path, sides in difference.items() if kind_of(path) == "code"}


def edit_of(store: Store, difference: Difference) -> Edit | None:
    """None where that would take long, or a file cannot be read."""
    if len(difference) > _MAX_FILES:
        return None
    before: Counter[Words] = Counter()
    after: Counter[Words] = Counter()
    try:
        for path, sides in difference.items():
            old, new = _statements([read_source(store, path, side) for side in sides])
            before.update(old)
            after.update(new)
    except UnreadableError:
        return None
    return Edit(before - after, after - before)


def rewrites(
    store: Store, fix: str, fixed: Difference, time: int, tips: Sequence[str]
) -> Iterator[Rewrite]:
    """Oldest first. `fixed` is what `fix` did to the code, and `time` when it was committed."""
    paths = [path for path, (_, new) in fixed.items() if new and not data_kind(path)][:_MAX_PATHS]
    soon = commits_after(store, fix, paths, time, tips) if paths else []
    added = {path: _lines_removed(store, *reversed(fixed[path])) for path in paths if soon}
    for oid in soon:
        commit = store.commit(oid)
        later = code_difference(store, commit)
        for path in (path for path in paths if path in later and len(later) <= _MAX_FILES):
            if added[path].isdisjoint(_lines_removed(store, *later[path])):
                continue  # the usual case, which needs no parsing
            with suppress(UnreadableError):
                lost = _lost_statements(store, path, (*fixed[path], *later[path]))
                edit = edit_of(store, later) if lost else None
                if lost := [words for words in lost if not edit or edit.removed[words]]:
                    yield Rewrite(oid, path, lost[0], _is_correction(commit, edit, len(lost)))
                    break


def speaks_of_tidying(subject: str) -> bool:
    return bool(_TIDYING.search(subject))


def _is_correction(commit: Commit, edit: Edit | None, lost: int) -> bool:
    if speaks_of_tidying(commit.subject):
        return False
    others = edit.removed.total() - lost + max(edit.added.total() - lost, 0) if edit else 0
    is_fix = _FAULT.search(commit.subject)
    return others <= (_MAX_OTHER_STATEMENTS_IN_A_FIX if is_fix else _MAX_OTHER_STATEMENTS)


def commits_after(
    store: Store,
    fix: str,
    paths: Sequence[str],
    time: int,
    tips: Sequence[str],
    within: int = SOON_SECONDS,
) -> list[str]:
    """Those that change `paths` in the seconds `within` after `time`, oldest first.

    In two steps: given the paths, the walk would compare trees all the way from the tips.
    """
    dates = f"--max-age={time}", f"--min-age={time + within}"
    options = "--no-merges", "--reverse", "--ignore-missing", *dates, "--stdin"
    soon = query(store, "rev-list", *options, stdin=_lines(tips)).split()
    # A rebased series has one date, so commits before the fix can be in that time too.
    earlier = set(query(store, "rev-list", dates[0], fix).split()) if soon else set()
    if not (soon := [oid for oid in soon if oid not in earlier]):
        return []
    found = query(store, "diff-tree", "--stdin", "-r", "-s", "--", *paths, stdin=_lines(soon))
    return found.split()[:_MAX_COMMITS]


def _lines_removed(store: Store, before: Entry | None, after: Entry | None) -> set[bytes]:
    """Those that a file has fewer of, less their indent. Its unchanged ends are not counted."""
    old, new = (text_or_nothing(store, entry) for entry in (before, after))
    head, tail = common_ends(old, new)
    start, rest = old.rfind(b"\n", 0, head) + 1, len(old[len(old) - tail :].partition(b"\n")[2])
    had, has = (
        Counter(map(bytes.strip, x[start : len(x) - rest].splitlines())) for x in (old, new)
    )
    return set(had - has)


def _lost_statements(store: Store, path: str, entries: Sequence[Entry | None]) -> list[Words]:
    """`entries` are the file before and after the fix, and before and after the later commit."""
    sources = [read_source(store, path, entry) for entry in entries]
    unfixed, fixed, earlier, later = _statements(sources)
    gained = Counter(fixed) - Counter(unfixed)
    kept = {index for _, index in align(unfixed, fixed)}
    added = [index for index, words in enumerate(fixed) if index not in kept and words in gained]
    places = dict(align(fixed, earlier))
    held = [places[index] for index in added if index in places]
    if 2 * len(held) <= len(added):
        return []  # this branch never had the fix, or has lost it already
    surviving = dict(align(earlier, later))
    return [earlier[index] for index in held if index not in surviving]


def _statements(versions: Sequence[Source]) -> list[list[Words]]:
    return [[each.words for each in source.statements] for source in excerpts(versions)]


def _lines(oids: Sequence[str]) -> bytes:
    return "".join(f"{oid}\n" for oid in oids).encode()
