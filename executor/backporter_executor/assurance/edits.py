"""Upstream's edits, section by section, held against the stable files."""

from collections.abc import Iterator, Sequence

from backporter_executor.assurance.differences import differences
from backporter_executor.assurance.model import Finding
from backporter_executor.assurance.placement import placement_doubts
from backporter_executor.assurance.renames import Renames, renamed, renames_between, renames_in_file
from backporter_executor.assurance.replay import Doubt, Replay, hunks, replay
from backporter_executor.assurance.sections import Item, Sections, codes, function_of, title
from backporter_executor.assurance.versions import Stable, Upstream


def judge_edits(upstreams: Sequence[Upstream], stables: Sequence[Stable]) -> list[Finding]:
    """Each edit is replayed on the stable files, and the result must then hold just that."""
    ledgers = {stable.path: _Ledger(stable) for stable in stables}
    findings = []
    for upstream in upstreams:
        own = ledgers[upstream.change.new_path]
        old, new = upstream.split(own.stable.splitter)
        for key in (key for key in old if codes(old[key]) != codes(new.get(key, ()))):
            homes = [own, *(each for each in ledgers.values() if each.has_changed(key) and key)]
            home = next((each for each in homes if key in each.expected), own)
            findings += home.enter(upstream, key, old, new)
    return findings + [finding for ledger in ledgers.values() for finding in ledger.close()]


class _Ledger:
    """What one stable file should hold, as upstream's edits are entered."""

    def __init__(self, stable: Stable) -> None:
        self.stable = stable
        self.expected = dict(stable.old_sections)
        self.unsure: set[str] = set()

    def has_changed(self, key: str) -> bool:
        before, after = self.stable.old_sections, self.stable.new_sections
        return codes(before.get(key, ())) != codes(after.get(key, ()))

    def enter(self, upstream: Upstream, key: str, old: Sections, new: Sections) -> list[Finding]:
        here = key if key in self.expected else renames_in_file(old, self.expected).get(key)
        if here is None or here not in self.expected:
            message = f"upstream changes {function_of(key)}, which this file lacks"
            return [Finding("MISSING_EDIT", self.stable.path, message)]
        replayed, renames = self._replay(key, here, old, new)
        fixed = {name: renamed(items, renames) for name, items in new.items()} if renames else new
        doubts = replayed.doubts
        if self._is_result(here, replayed):
            doubts = list(
                placement_doubts(upstream, here, replayed, fixed, self.stable.new_sections)
            )
        self.expected[here] = replayed.items
        if doubts:
            self.unsure.add(here)
        used = {
            name for hunk in hunks(old[key], new[key]) for item in hunk.added for name in item.names
        }
        notes = {name: renames[name] for name in sorted(used & renames.keys())}
        return [*(self._doubt(here, each) for each in doubts), *self._renamed(here, notes)]

    def close(self) -> Iterator[Finding]:
        before, after = self.stable.old_sections, self.stable.new_sections
        for key, expected in self.expected.items():
            if key not in self.unsure:
                yield from differences(self.stable.path, key, before[key], expected, after[key])

    def _replay(self, key: str, here: str, old: Sections, new: Sections) -> tuple[Replay, Renames]:
        """Word for word if that gives the result, and otherwise in the stable file's own names."""
        stable = self.expected[here]
        plain = replay(old[key], new[key], stable)
        if self._is_result(here, plain):
            return plain, {}
        renames = {
            **self._local_renames(old[key], stable),
            **renames_in_file(old, self.stable.old_sections),
        }
        if renames:
            translated = replay(renamed(old[key], renames), renamed(new[key], renames), stable)
            if self._is_result(here, translated) or len(translated.doubts) < len(plain.doubts):
                return translated, renames
        return plain, {}

    def _local_renames(self, upstream: Sequence[Item], stable: Sequence[Item]) -> Renames:
        return renames_between(upstream, stable)

    def _is_result(self, key: str, replayed: Replay) -> bool:
        return not replayed.doubts and codes(replayed.items) == codes(self.stable.new_sections[key])

    def _doubt(self, key: str, doubt: Doubt) -> Finding:
        is_absent = doubt.code != "UNFIXED_COPY" and not self.has_changed(key)
        code, state = ("MISSING_EDIT", "is missing") if is_absent else (doubt.code, "needs a look")
        message = f"{title(key)}, upstream's edit at {doubt.item.quoted} {state}: {doubt.reason}"
        return Finding(code, self.stable.path, message, self._line_after(key, doubt))

    def _line_after(self, key: str, doubt: Doubt) -> int:
        """Where in the result to look."""
        items = self.stable.new_sections[key]
        same = [item for item in items if item.words == doubt.item.words]
        if doubt.code == "UNFIXED_COPY" or not items:
            return doubt.line
        offset = items[0].line - self.stable.old_sections[key][0].line if key else 0
        return min(
            (item.line for item in same or items), key=lambda n: abs(n - doubt.line - offset)
        )

    def _renamed(self, key: str, renames: Renames) -> list[Finding]:
        pairs = ", ".join(f"{theirs} is {ours}" for theirs, ours in renames.items())
        message = f"{title(key)}, upstream's {pairs} here"
        return [Finding("RENAMED", self.stable.path, message, about_code=False)] if renames else []
