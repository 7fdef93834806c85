"""Which statement of the stable section is which of upstream's.

For example:

    upstream              stable
    n = size(p);          n = size(p);          equal
    copy(to, p, n);       copy(out, p, n);      similar: three of four names agree
                          log(n);               the stable code's own
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property, partial

from backporter_executor.assurance import thresholds
from backporter_executor.base.sequences import Pair, align, gaps
from backporter_executor.semantics.definitions import INCLUDE_GUARD
from backporter_executor.semantics.sections import SectionStatement
from backporter_executor.syntax.expressions import contradict
from backporter_executor.syntax.language import Language

_MAX_COMPARISONS = 2500  # of statements, each with each; past it none are paired by likeness
_STEERING = frozenset({"condition", "else", "loop", "switch", "case", "directive"})
_MACRO = re.compile(r"(!|ifndef)?\s*(?:defined\s*\(?\s*)?\b(?!(?:el)?if|defined)(\w+)")


class Correspondence:
    """Equal statements are paired first, and then the likest of those that lie between them."""

    def __init__(
        self, upstream: Sequence[SectionStatement], stable: Sequence[SectionStatement]
    ) -> None:
        self.upstream, self.stable = upstream, stable
        self.upstream_counts = Counter(item.words for item in upstream)
        self.stable_counts = Counter(item.words for item in stable)
        pairs = align([item.words for item in upstream], [item.words for item in stable])
        self.partner = dict(pairs)
        for left, right in gaps(pairs, len(upstream), len(stable)):
            if len(left) * len(right) <= _MAX_COMPARISONS:
                self.partner.update(self._pair_alike(left, right))

    def is_exact(self, index: int) -> bool:
        other = self.partner.get(index)
        return other is not None and self.upstream[index].words == self.stable[other].words

    def is_unique(self, index: int) -> bool:
        words = self.upstream[index].words
        return self.upstream_counts[words] == 1 and self.stable_counts[words] <= 1

    def anchors(self, span: range) -> tuple[int | None, int | None]:
        """The nearest statements before and after `span` that the stable section has too."""
        before = (i for i in reversed(range(span.start)) if i in self.partner)
        after = (i for i in range(span.stop, len(self.upstream)) if i in self.partner)
        return next(before, None), next(after, None)

    def gap(self, span: range) -> range:
        """What the stable section holds between the anchors of `span`."""
        before, after = self.anchors(span)
        start = 0 if before is None else self.partner[before] + 1
        return range(start, len(self.stable) if after is None else self.partner[after])

    def has_neighbours(self, span: range) -> bool:
        """Whether the statements on both sides of `span` are in the stable section."""
        beside = (span.start - 1, span.stop)
        return all(i in self.partner for i in beside if 0 <= i < len(self.upstream))

    def is_same_head(self, index: int) -> bool:
        """Whether the block that upstream's statement opens runs in like cases here."""
        if index not in self.partner:
            return False
        theirs, ours = self.upstream[index].words, self.stable[self.partner[index]].words
        return theirs == ours or (
            theirs[0] != "case" and not contradict(self.upstream[index].language, theirs, ours)
        )

    @cached_property
    def own(self) -> list[int]:
        """The stable statements that stand for none of upstream's."""
        return sorted(set(range(len(self.stable))).difference(self.partner.values()))

    def variants(self, item: SectionStatement) -> list[int]:
        """Those of `own` that may be `item`, reworded."""
        return [
            j
            for j in self.own
            if self._likeness(item, self.stable[j]) >= thresholds.STATEMENT_SIMILARITY
        ]

    def lacks(self, item: SectionStatement) -> bool:
        """Whether the stable section is without upstream's `item`, also in other words."""
        is_fewer = self.stable_counts[item.words] < self.upstream_counts[item.words]
        return is_fewer and not self.variants(item)

    @cached_property
    def displaced(self) -> list[Pair]:
        """Statements that both sides have once, but in another order."""
        where = {item.words: index for index, item in enumerate(self.stable)}
        return [
            (index, where[item.words])
            for index, item in enumerate(self.upstream)
            if index not in self.partner and item.words in where and self.is_unique(index)
        ]

    def reworded_near(self, span: range) -> list[Pair]:
        """Statements near `span` that have no partner, with what may be them in another place."""
        near = range(len(self.upstream))[
            max(span.start - thresholds.REORDERED_REACH, 0) : span.stop + thresholds.REORDERED_REACH
        ]
        lost = (i for i in near if i not in self.partner and self.upstream[i].depth)
        return [(i, j) for i in lost for j in self.variants(self.upstream[i])]

    def _pair_alike(self, left: range, right: range) -> list[Pair]:
        scored = sorted(
            (-score, i, j)
            for i in left
            for j in right
            if (score := self._likeness(self.upstream[i], self.stable[j]))
            >= thresholds.STATEMENT_SIMILARITY
        )
        pairs: list[Pair] = []
        for _, i, j in scored:
            if all((i - x) * (j - y) > 0 for x, y in pairs):
                pairs.append((i, j))
        return pairs

    def _likeness(self, theirs: SectionStatement, ours: SectionStatement) -> float:
        if theirs.is_mark or ours.is_mark:
            return 0
        # A statement that the other side has elsewhere is that one, and no variant of this one.
        if self.upstream_counts[theirs.words] == self.stable_counts[theirs.words]:
            return 0
        if self.upstream_counts[ours.words] == self.stable_counts[ours.words]:
            return 0
        return likeness(theirs, ours)


def is_like(one: SectionStatement, other: SectionStatement) -> bool:
    return likeness(one, other) >= thresholds.STATEMENT_SIMILARITY


def likeness(one: SectionStatement, other: SectionStatement) -> float:
    """The share of names and values that two statements of the same sort have in common."""
    steers = any(each.kind in _STEERING or each.is_directive for each in (one, other))
    are_branches = one.kind == other.kind == "else"  # PHP has both `else if` and `elseif`
    if steers and one.words[0] != other.words[0] and not are_branches:
        return 0
    if one.is_directive and one.words[1:2] != other.words[1:2]:
        are_ifs = all("".join(each.words).startswith("#if") for each in (one, other))
        return float(are_ifs and _agree(one.language, _text(one), _text(other)))
    first, second = _content(one), _content(other)
    total = first.total() + second.total()
    return 2 * (first & second).total() / total if total else 0


def same_conditions(language: Language, upstream: Sequence[str], stable: Sequence[str]) -> bool:
    """Whether two places are in the same #if branches, allowing for reworded conditions."""
    return len(upstream) == len(stable) and all(map(partial(_agree, language), upstream, stable))


def _text(directive: SectionStatement) -> str:
    return " ".join(directive.words)


def _agree(language: Language, one: str, other: str) -> bool:
    if one == other or all(map(INCLUDE_GUARD.fullmatch, (one, other))):
        return True
    first, second = ({(bool(no), name) for no, name in _MACRO.findall(x)} for x in (one, other))
    words = [each.replace("#", "").split() for each in (one, other)]
    is_same_branch = one.count("#el") == other.count("#el") and not contradict(language, *words)
    is_off = any(each[:3] == ["if", "0", "&&"] for each in words)
    return is_same_branch and not is_off and (first <= second or second <= first)


def _content(item: SectionStatement) -> Counter[str]:
    words = item.words[2:] if item.is_directive else item.words
    keywords = item.language.keywords
    return Counter(w for w in words if w not in keywords and (len(w) > 3 or w[:1].isalnum()))
