"""What one stable file should hold, as upstream's edits are entered, and what it does hold.

For example:

    the edit to parse() has one place     the result's parse() must equal the replay
    the edit to render() has none         that is a finding, and so is each statement that the
                                          result's edit and upstream's do not have in common
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from backporter_executor.assurance import thresholds
from backporter_executor.assurance.doubts.placement import placement_doubts
from backporter_executor.assurance.replay.account import Revision
from backporter_executor.assurance.replay.differences import departures, differences
from backporter_executor.assurance.replay.imports import Imports, settled_imports
from backporter_executor.assurance.replay.joining import Part
from backporter_executor.assurance.replay.renames import (
    Renames,
    confuses,
    renamed,
    renames_for,
    used_in,
)
from backporter_executor.assurance.replay.replay import Doubt, Replay, replay, statement_edits
from backporter_executor.assurance.replay.wording import Difference, listed
from backporter_executor.base.finding_codes import Rank, rank_of
from backporter_executor.base.findings import Finding
from backporter_executor.base.sequences import cut
from backporter_executor.semantics.sections import (
    TOP_LEVEL,
    Sections,
    SectionStatement,
    comparison_keys,
    finding_at,
    function_of,
)
from backporter_executor.semantics.versions import StableVersions, UpstreamVersions

# These are not about the edit at their line, so they join no other finding there.
_OF_OTHER_CODE = ("UNFIXED_COPY", "DECLARED_OTHERWISE")


class Ledger:
    def __init__(self, stable: StableVersions) -> None:
        self.stable = stable
        self.before, self.after = dict(stable.old_sections), dict(stable.new_sections)
        self.upstreams = [(each, *each.split(stable.splitter)) for each in stable.upstreams]
        if len(self.upstreams) == 1:
            self._set_imports_aside(*self.upstreams[0])
        self.expected = dict(self.before)
        self._edits: dict[str, list[Revision]] = defaultdict(list)  # upstream's, by stable section
        self._unsure: dict[str, list[Doubt]] = {}  # edits that the replay could not make
        self._misplaced: dict[str, list[Doubt]] = defaultdict(list)  # made, and still in doubt
        self._astray: dict[str, list[Difference]] = {}

    def has_changed(self, key: str) -> bool:
        return comparison_keys(self.before.get(key, ())) != comparison_keys(self.after.get(key, ()))

    def unexplained(self) -> list[str]:
        """The sections that the result changes, and for which no edit was entered."""
        return [key for key in self.before if key not in self._edits and self.has_changed(key)]

    def enter(
        self, upstream: UpstreamVersions, key: str, here: str, old: Sections, new: Sections
    ) -> list[Finding]:
        """Replay the edit to upstream's section `key` on the stable section `here`."""
        replayed, renames = self._replay(upstream, key, here, old, new)
        fixed = {name: renamed(items, renames) for name, items in new.items()} if renames else new
        if self._is_result(here, replayed):
            self._misplaced[here] += placement_doubts(upstream, here, replayed, fixed, self.after)
            self._misplaced[here] += self._unfixed_variants(here, old)
        self.expected[here] = replayed.items
        self._edits[here].append(Revision(renamed(old[key], renames), fixed[key]))
        if replayed.doubts:
            self._unsure.setdefault(here, []).extend(replayed.doubts)
        added = [item for edit in statement_edits(old[key], new[key]) for item in edit.added]
        return self._renamed(here, used_in(added, renames))

    def enter_astray(self, key: str, here: str, edit: Revision) -> None:
        """Take `here` for the place of the edit to `key`, a function that the stable tree lacks."""
        self._edits[here].append(edit)
        self._unsure[here] = []
        made = Revision(self.before[here], self.after[here])
        line = made.new[min(made.edits[0].added.start, len(made.new) - 1)].line if made.new else 0
        text = (
            f"the result makes the edit that upstream makes in {function_of(key)}, which it lacks"
        )
        self._astray[here] = [Difference("UNSURE_PLACE", Rank.PLACE, text, line)]

    def close(self) -> Iterator[Part]:
        result = self.stable.after
        for key, expected in self.expected.items():
            if key in self._unsure:
                found = self._account(key)
            else:
                found = departures(self.before[key], expected, self.after[key], result.mentions)
            found += (*self._joined(key, self._misplaced[key]), *self._astray.get(key, ()))
            starts = self._places(key, {each.line for each in found}) if found else []
            for each in found:
                finding = replace(
                    finding_at(result, each.line, each.code, each.text), rank=each.rank
                )
                place = result.path, key, bisect_right(starts, each.line)
                is_apart = each.code in _OF_OTHER_CODE
                yield Part(finding, each.text, None if is_apart else place, each.cause)

    def _places(self, key: str, lines: set[int]) -> list[int]:
        """The line at which each stretch starts that the result edits, or that has a finding."""
        items, edited = self.after[key], set(Revision(self.before[key], self.after[key]).come)
        starts, last = [], None
        for index, item in enumerate(items):
            if item.is_mark or (item.kind == "function" and not key):
                last = None
            if index in edited or item.line in lines:
                if last is None or index - last - 1 > thresholds.PLACE_REACH:
                    starts.append(item.line)
                last = index
        return starts

    def _set_imports_aside(self, upstream: UpstreamVersions, old: Sections, new: Sections) -> None:
        sources = upstream.old, upstream.new, self.stable.before, self.stable.after
        versions = old, new, self.before, self.after
        top_levels = (sections[TOP_LEVEL] for sections in versions)
        settled = settled_imports(*map(Imports, sources, top_levels))
        for sections in versions if settled else ():
            sections[TOP_LEVEL] = [x for x in sections[TOP_LEVEL] if x.words not in settled]

    def _replay(
        self, upstream: UpstreamVersions, key: str, here: str, old: Sections, new: Sections
    ) -> tuple[Replay, Renames]:
        """Word for word if that gives the result, and otherwise in the stable file's own names."""
        stable, result = self.expected[here], self.after[here]
        plain = replay(old[key], new[key], stable, result)
        if self._is_result(here, plain):
            return plain, {}
        renames = renames_for(upstream, old, key, self.stable, here)
        # A name inside a string, as in `${size}`, would be left as upstream spells it.
        added = [item for edit in statement_edits(old[key], new[key]) for item in edit.added]
        respelled = renamed(added, renames)
        names = {name for name, other in renames.items() if " " not in other}
        is_whole = not any(item.names & names for item in respelled)
        if renames and is_whole and not confuses(added, renames):
            sides = renamed(old[key], renames), renamed(new[key], renames)
            translated = replay(*sides, stable, result)
            has_more = _count_in(result, respelled) > _count_in(result, added)
            is_surer = len(translated.doubts) < len(plain.doubts)
            if self._is_result(here, translated) or is_surer or has_more:
                return translated, renames
        return plain, {}

    def _unfixed_variants(self, here: str, old: Sections) -> Iterator[Doubt]:
        """With no overloads, a namesake is the same function for another #if branch."""
        sections = {} if self.stable.before.language.has_overloads else self.before
        for key, items in sections.items():
            is_variant = key != here and function_of(key) == function_of(here)
            if is_variant and key not in old and not self.has_changed(key):
                line = self.after[key][0].line
                reason = f"only this tree defines the function again, at line {line}"
                yield Doubt("UNFIXED_COPY", items[0], reason, line)

    def _is_result(self, key: str, replayed: Replay) -> bool:
        is_equal = comparison_keys(replayed.items) == comparison_keys(self.after[key])
        return is_equal and not replayed.doubts

    def _account(self, key: str) -> list[Difference]:
        """A doubt is a finding of its own only where no statement of its edit is one."""
        edits = self._edits[key]
        old, new = [x for each in edits for x in each.old], [x for each in edits for x in each.new]
        revisions = Revision(old, new), Revision(self.before[key], self.after[key])
        found = differences(*revisions, self.stable.after.mentions, self.expected[key])
        rest, explained = [], set()
        for doubt in self._unsure[key]:
            about = _edit_with(doubt.item, edits)
            told = [n for n, each in enumerate(found) if not about.isdisjoint(each.about)]
            if not told:
                rest.append(doubt)
            elif (each := found[told[0]]).code == "MISSING_EDIT" and told[0] not in explained:
                explained.add(told[0])
                # Where the stable code lacks what upstream edits, there may be nothing to mend.
                rank = Rank.ADAPTED if doubt.code == "MISSING_EDIT" else each.rank
                is_of_other = doubt.code == "MISSING_EDIT" and doubt.item not in each.about
                lack = f"the stable code has no {doubt.item.quoted}, which upstream edits"
                text = f"{each.text}; {lack if is_of_other else doubt.reason}"
                found[told[0]] = each._replace(text=text, rank=rank)
        return found + self._joined(key, rest)

    def _joined(self, key: str, doubts: Sequence[Doubt]) -> list[Difference]:
        """Doubts with one reason are one finding."""
        by_reason = defaultdict(list)
        for doubt in doubts:
            by_reason[doubt.code, doubt.reason].append(doubt)
        return [self._doubted(key, alike) for alike in by_reason.values()]

    def _doubted(self, key: str, doubts: Sequence[Doubt]) -> Difference:
        first = doubts[0]
        is_absent = first.code != "UNFIXED_COPY" and not self.has_changed(key)
        code, state = ("MISSING_EDIT", "is missing") if is_absent else (first.code, "needs a look")
        places = listed(list(dict.fromkeys(doubt.item.quoted for doubt in doubts)))
        text = f"upstream's edit at {places} {state}: {first.reason}"
        is_drift = code in ("MISSING_EDIT", "DIFFERENT_EDIT")  # the stable code had other words
        rank = Rank.ADAPTED if is_drift else rank_of(code)
        cause = first.reason if code == "OTHER_BLOCK" and "`" in first.reason else ""
        return Difference(code, rank, text, self._line_after(key, first), cause=cause)

    def _line_after(self, key: str, doubt: Doubt) -> int:
        """Where in the result to look."""
        items = self.after[key]
        same = [item for item in items if item.words == doubt.item.words]
        if doubt.code == "UNFIXED_COPY" or not items:
            return doubt.line
        offset = items[0].line - self.before[key][0].line if key else 0
        lines = (item.line for item in same or items)
        return min(lines, key=lambda line: abs(line - doubt.line - offset))

    def _renamed(self, key: str, renames: Renames) -> list[Finding]:
        if not renames:
            return []
        spelled = ((a.replace(" ", ""), b.replace(" ", "")) for a, b in renames.items())
        pairs = ", ".join(f"{theirs} is {ours}" for theirs, ours in spelled)
        line = self.after[key][0].line if key else 0
        finding = finding_at(self.stable.after, line, "RENAMED", f"upstream's {pairs} here")
        return [replace(finding, about_code=False)]


def _count_in(items: Sequence[SectionStatement], wanted: Sequence[SectionStatement]) -> int:
    return len({item.words for item in items} & {item.words for item in wanted})


def _edit_with(item: SectionStatement, revisions: Sequence[Revision]) -> set[SectionStatement]:
    """All that upstream removes and adds in the place where it edits `item`."""
    for revision in revisions:
        for removed, added in revision.edits:
            items = {*cut(revision.old, removed), *cut(revision.new, added)}
            if item in items:
                return items
    return set()
