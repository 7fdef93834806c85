"""The earlier upstream commits that a conflicting fix depends on."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from msgspec import Struct

from backporter_api.text import one_line
from backporter_executor.base.findings import MissingCommit
from backporter_executor.base.textfile import decode_text
from backporter_executor.fixes.model import Fix
from backporter_executor.git.queries import query_or_empty
from backporter_executor.git.search import grep
from backporter_executor.git.store import Store
from backporter_executor.history.needs import Needs, needs_of
from backporter_executor.resolve.model import Conflict
from backporter_executor.semantics.versions import UnreadableError, read_source
from backporter_executor.syntax.path_kinds import is_header, kind_of
from backporter_executor.syntax.source import Source

MAX_COMMITS = 8
_MAX_QUESTIONS = 8  # they are put to Git at the same time, and each has a few seconds
_MAX_NAMES = 4
_MAX_LINES = 200

_Answer = list[tuple[str, str]]  # commits, each with the reason that it is needed
_Question = Callable[[], _Answer]


def missing_commits(
    store: Store, fix: Fix, conflicts: Sequence[Conflict], base_commit: str, tree: str
) -> list[MissingCommit]:
    """Oldest first. `tree` is the stable tree before the fix."""
    if not store.holds_commit(fix.commit):
        return []
    parent = fix.parent or next(iter(store.commit(fix.commit).parents), "")
    if not parent or not store.has(parent):
        return []
    history = _History(store, parent, base_commit)
    questions = list(_questions(history, fix, conflicts, tree))[:_MAX_QUESTIONS]
    with ThreadPoolExecutor(_MAX_QUESTIONS) as pool:
        answers = list(pool.map(lambda question: question(), questions))
    reasons: dict[str, str] = {}
    for commit, reason in (each for answer in answers for each in answer):
        reasons.setdefault(commit, reason)
    return [
        MissingCommit(commit, one_line(store.commit(commit).subject, 200), reasons[commit])
        for commit in oldest_first(store, list(reasons)[:MAX_COMMITS], parent, base_commit)
    ]


def oldest_first(store: Store, commits: Sequence[str], tip: str, base: str) -> list[str]:
    """Commits that `tip` has and `base` lacks, in an order in which they can be applied."""
    listing = "rev-list", "--date-order", tip, f"^{base}"
    order = query_or_empty(store, *listing).split() if commits[1:] else []
    age = {commit: position for position, commit in enumerate(order)}
    return sorted(commits, key=lambda commit: -age.get(commit, 0))


class _History(Struct, frozen=True):
    """Upstream's commits before the fix that the stable branch does not have."""

    store: Store
    parent: str
    base: str

    @property
    def span(self) -> tuple[str, str]:
        return self.parent, f"^{self.base}"

    def wrote(self, path: str, lines: Sequence[int]) -> _Answer:
        ranges = [f"-L{line},{line}" for line in lines[:_MAX_LINES]]
        report = query_or_empty(
            self.store, "blame", "--line-porcelain", "-w", *ranges, *self.span, "--", path
        )
        entries = re.findall(r"^([0-9a-f]{40,64}) \d+ \d+.*\n((?:[^\t].*\n)*)\t", report, re.M)
        counts = Counter(oid for oid, details in entries if "\nboundary\n" not in details)
        reason = f"it wrote lines of {path} that the fix builds on"
        return [(commit, reason) for commit, _ in counts.most_common()]

    def introduced(self, name: str, paths: Sequence[str]) -> _Answer:
        pattern = f"(^|[^A-Za-z0-9_]){re.escape(name)}([^A-Za-z0-9_]|$)"
        commits = self._log("--pickaxe-regex", f"-S{pattern}", paths=paths)
        return [(commit, f"it introduces {name}, which this tree lacks") for commit in commits[-1:]]

    def removed(self, text: str, path: str) -> _Answer:
        reason = f"it removed `{one_line(text, 60)}` from where the fix goes in {path}"
        return [(commit, reason) for commit in self._log(f"-S{text}", paths=[path])[:1]]

    def _log(self, *options: str, paths: Sequence[str]) -> list[str]:
        """Newest first. A commit with no parents seems to add everything, so it is left out."""
        listing = ("log", "--format=%H", "--min-parents=1", "--no-merges", "--no-renames", *options)
        return query_or_empty(self.store, *listing, *self.span, "--", *paths).split()


def _questions(
    history: _History, fix: Fix, conflicts: Sequence[Conflict], tree: str
) -> Iterator[_Question]:
    """The most telling first: names, then lines that upstream wrote, then lines that it dropped."""
    store = history.store
    upstream_tree = store.commit(history.parent).tree
    difference = store.diff(upstream_tree, store.commit(fix.commit).tree)
    stable_entries = {conflict.upstream_path: conflict.ours for conflict in conflicts}
    in_conflict: list[tuple[str, Source, Needs]] = []
    names: set[str] = set()
    for path, sides in difference.items():
        if path in stable_entries or kind_of(path) == "code":
            ours = stable_entries.get(path) or store.file_entry(tree, path)
            try:
                old, new, stable = (read_source(store, path, each) for each in (*sides, ours))
            except UnreadableError:
                continue
            needs = needs_of(old, new, stable)
            names |= needs.names
            if path in stable_entries:
                in_conflict.append((path, stable, needs))
    for name, paths in _lacking(store, names, tree, upstream_tree)[:_MAX_NAMES]:
        yield partial(history.introduced, name, paths)
    in_conflict.sort(key=lambda each: kind_of(each[0]) != "code")
    for path, _, needs in in_conflict:
        if needs.lines:
            yield partial(history.wrote, path, sorted(needs.lines))
    for path, stable, needs in in_conflict:
        texts = stable.data.split(b"\n")
        if dropped := [decode_text(texts[line - 1]).strip() for line in needs.dropped]:
            yield partial(history.removed, max(dropped, key=len), path)


def _lacking(
    store: Store, names: set[str], tree: str, upstream_tree: str
) -> list[tuple[str, list[str]]]:
    """The names that upstream had before the fix and `tree` has not, with files that hold them."""
    theirs = _paths_with(store, upstream_tree, names)
    ours = _paths_with(store, tree, set(theirs))
    return sorted((name, paths) for name, paths in theirs.items() if name not in ours)


def _paths_with(store: Store, tree: str, names: set[str]) -> dict[str, list[str]]:
    """Headers come first, and few files are kept: the history of each is read."""
    hits = grep(store, tree, sorted(names), whole_words=True, limit=32 << 20)[0] if names else []
    found: dict[str, set[str]] = {}
    for hit in (hit for hit in hits if kind_of(hit.path) == "code"):
        for name in sorted(names.intersection(re.findall(r"\w+", hit.text))):
            found.setdefault(name, set()).add(hit.path)
    return {
        name: sorted(paths, key=lambda path: (not is_header(path), path))[:3]
        for name, paths in found.items()
    }
