"""Trying missing commits before they are proposed.

    the fix conflicts, and builds on A, B and C
    C conflicts too, and builds on D              so D joins the list
    A, B, D, C and the fix all apply              so the list works
    it still works without B                      so the advice is A, D, C

The search is bounded, and where it ends early there is no advice.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from msgspec import Struct, field

from backporter_executor.base.findings import MissingCommit
from backporter_executor.fixes.model import Fix
from backporter_executor.git.queries import query_or_empty
from backporter_executor.git.store import Store
from backporter_executor.history.prerequisites import MAX_COMMITS, missing_commits, oldest_first
from backporter_executor.resolve.files.upstream import parent_tree
from backporter_executor.resolve.model import Carried
from backporter_executor.resolve.rules import unknown_names
from backporter_executor.syntax.path_kinds import kind_of

# A larger commit is a feature or a reformatting, which no stable branch takes for a fix's sake.
_MAX_FILES = 30
_MAX_LINES = 1500
# Of this thread's CPU time, so that a busy machine gives the same advice. No new list is tried
# after it, and the one under way is given up after twice as long.
SECONDS_UNASKED = 1.5  # it delays the report of every conflict
SECONDS_ASKED = 20.0

Carry = Callable[[Fix, str], Carried]


class Advice(Struct, frozen=True):
    commits: tuple[MissingCommit, ...]  # oldest first
    lines: int  # that they add and remove


def working_prerequisites(
    store: Store,
    carry: Carry,
    fix: Fix,
    leads: Sequence[MissingCommit],
    base: str,
    tree: str,
    seconds: float = SECONDS_UNASKED,
) -> Advice | None:
    """Commits with which `fix` applies to `tree`, less each that it can do without."""
    trial, commits = _Trial(store, carry, fix, base, tree, time.thread_time(), seconds), []
    with suppress(_OutOfTimeError):
        commits = trial.completed(leads)
        for each in sorted(commits, key=trial.lines.__getitem__, reverse=True):
            rest = [other for other in commits if other != each]
            if rest and not trial.is_late and not trial.first_stop(rest):
                commits = rest
    return Advice(tuple(commits), sum(trial.lines[each] for each in commits)) if commits else None


class _OutOfTimeError(Exception):
    pass


class _Stop(Struct, frozen=True):
    fix: Fix
    tree: str  # that it was carried onto
    carried: Carried


class _Trial(Struct, frozen=True):
    store: Store
    carry: Carry
    fix: Fix
    base: str
    tree: str
    start: float
    seconds: float
    lines: dict[MissingCommit, int] = field(default_factory=dict)
    lacking: dict[tuple[str, str], bool] = field(default_factory=dict)  # by the trees of a step

    @property
    def is_late(self) -> bool:
        return time.thread_time() > self.start + self.seconds

    def completed(self, leads: Sequence[MissingCommit]) -> list[MissingCommit]:
        """A list that works, grown from `leads`. Empty if none is found."""
        seen: set[str] = set()
        chosen: dict[str, MissingCommit] = {}
        stop = None
        while not self.is_late:
            fresh = [each for each in leads if each.commit not in seen and self._is_small(each)]
            seen |= {each.commit for each in leads}
            if fresh:
                chosen |= {each.commit: each for each in fresh}
            elif not stop or not chosen.pop(stop.fix.commit, None):  # it may not be needed
                break
            if not 0 < len(chosen) <= MAX_COMMITS:
                break
            order = oldest_first(self.store, list(chosen), self.fix.commit, self.base)
            commits = [chosen[commit] for commit in order]
            if not (stop := self.first_stop(commits)):
                return commits
            conflicts = stop.carried.conflicts
            leads = missing_commits(self.store, stop.fix, conflicts, self.base, stop.tree)
        return []

    def first_stop(self, commits: Sequence[MissingCommit]) -> _Stop | None:
        """A commit that merges, but uses a name which the tree lacks, stops the list too."""
        tree, steps = self.tree, []
        for fix in (*map(self._as_fix, commits), self.fix):
            if time.thread_time() > self.start + 2 * self.seconds:
                raise _OutOfTimeError
            carried = self.carry(fix, tree)
            if carried.conflicts:
                return _Stop(fix, tree, carried)
            steps.append(_Stop(fix, tree, carried))
            tree = carried.tree
        # Names cost more to look up than a merge does, so they wait until all has merged.
        return next(filter(self._lacks_names, steps), None)

    def _lacks_names(self, step: _Stop) -> bool:
        """The rules have looked already, if they had a part in it."""
        trees = step.tree, step.carried.tree
        if trees not in self.lacking:
            code = [each for each in step.carried.changes if kind_of(each.new_path) == "code"]
            found = unknown_names.find(self.store, code, trees, parent_tree(self.store, step.fix))
            self.lacking[trees] = not step.carried.used_rules and any(found)
        return self.lacking[trees]

    def _as_fix(self, missing: MissingCommit) -> Fix:
        commit = self.store.commit(missing.commit)
        return Fix(commit.author, commit.message, missing.commit, commit.parents[0])

    def _is_small(self, lead: MissingCommit) -> bool:
        """Notes its size in `lines`. Git lists no file for a merge, so none is proposed."""
        report = query_or_empty(self.store, "diff-tree", "-r", "-M", "--numstat", lead.commit)
        files = [line.split("\t")[:2] for line in report.splitlines()[1:]]
        self.lines[lead] = sum(
            int(count) for counts in files for count in counts if count.isdigit()
        )
        return 0 < len(files) <= _MAX_FILES and self.lines[lead] <= _MAX_LINES
