"""An expression that the fix changes, found inside a statement that is quite another here.

    upstream    let (i, _) = cond(flags == 1, skip(n))(i)?;    the fix adds `&& n > 72`
    stable      >> cond!(flags == 1, skip!(n))
    result      >> cond!(flags == 1 && n > 72, skip!(n))

The expression must be a whole argument in both files, and each must have it once and no more.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from backporter_executor.base.sequences import Edit, cut, differences
from backporter_executor.resolve.code.draft import Added, Word
from backporter_executor.resolve.code.strings import merge_strings
from backporter_executor.resolve.code.units import UnitFile
from backporter_executor.resolve.code.wording import is_distinctive
from backporter_executor.resolve.rules.scopes import SearchRange, may_be_a_twin
from backporter_executor.syntax.expressions import arguments
from backporter_executor.syntax.model import Words

RULE = "same-statement"
MESSAGE = "the expression that the fix changes stands in another statement here"


class _Change(NamedTuple):
    unit: int  # of the stable file
    span: range  # the words of it that give way
    phrase: Words  # the argument that shows the place
    words: Sequence[Word]


def carried(
    old: UnitFile, new: UnitFile, stable: UnitFile, scope: SearchRange, edit: Edit
) -> Added | None:
    """The stable statement with an edit that changes each of its own statements in place."""
    changes = []
    for i, n in zip(*edit, strict=True):
        before, after = old.units[i].words, new.units[n]
        for removed, added in differences(before, after.words):
            words = [Word(after.words[k], new=after.tokens[k]) for k in added]
            names = old.language.names_in(word.text for word in words)
            if any(old.source.mentions(x) and not stable.source.mentions(x) for x in names):
                return None
            if found := _counterpart(old, stable, before, removed):
                changes.append(_Change(*found, words))
            elif change := _in_a_longer_string(old, stable, cut(before, removed), words):
                changes.append(change)
            else:
                return None
    if len({change.unit for change in changes}) != 1:
        return None
    if not is_distinctive([word for phrase in {c.phrase for c in changes} for word in phrase]):
        return None
    index = changes[0].unit
    is_in_order = all(a.span.stop <= b.span.start for a, b in pairwise(changes))
    if not is_in_order or may_be_a_twin(old, stable, scope, range(index, index + 1)):
        return None
    unit = stable.units[index]
    result = [Word(text, stable=t) for text, t in zip(unit.words, unit.tokens, strict=True)]
    for _, span, _, given in reversed(changes):
        result[span.start : span.stop] = given
    return Added(edit.added.start, result, index)


def _counterpart(
    old: UnitFile, stable: UnitFile, words: Words, removed: range
) -> tuple[int, range, Words] | None:
    """Where `removed` is in the stable file, by the least argument around it that marks it out."""
    around = (a for a in _arguments(words) if a.start <= removed.start and removed.stop <= a.stop)
    for argument in sorted(around, key=len):
        phrase = words[argument.start : argument.stop]
        # Where a file has it twice, the longest name in the next argument may tell them apart.
        for company in ("", max(_next_argument(words, argument), key=len, default="")):
            theirs, ours = (list(_places(code, phrase, company)) for code in (old, stable))
            if len(theirs) == len(ours) == 1 and (phrase[1:] or is_distinctive(phrase)):
                unit, start = ours[0]
                start += removed.start - argument.start
                return unit, range(start, start + len(removed)), phrase
    return None


def _in_a_longer_string(
    old: UnitFile, stable: UnitFile, removed: Sequence[str], added: Sequence[Word]
) -> _Change | None:
    """A string may be split at other places here, so that upstream's is a part of one."""
    if not (len(removed) == len(added) == 1 and removed[0][0] == added[0].text[0] == '"'):
        return None
    text = removed[0][1:-1]
    theirs, ours = (
        [(j, n) for j, u in enumerate(code.units) for n, word in enumerate(u.words) if text in word]
        for code in (old, stable)
    )
    if not len(theirs) == len(ours) == 1:
        return None
    unit, at = ours[0]
    merged = merge_strings(removed[0], added[0].text, stable.units[unit].words[at])
    words = [Word(merged, stable=stable.units[unit].tokens[at])]
    return _Change(unit, range(at, at + 1), (text,), words) if merged else None


def _next_argument(words: Words, argument: range) -> Sequence[str]:
    return next((cut(words, a) for a in _arguments(words) if a.start == argument.stop + 1), ())


def _arguments(words: Words) -> Iterator[range]:
    """Those of every call in a statement. A string is whole wherever it stands."""
    for index, word in enumerate(words):
        if call := arguments(words, index):
            yield from call[0]
        elif word[0] in "\"'":
            yield range(index, index + 1)


def _places(code: UnitFile, phrase: Words, company: str) -> Iterator[tuple[int, int]]:
    """The unit and the first word of each argument that is `phrase`, with `company` in the next."""
    mark = max(phrase, key=len)
    for index, (words, *_) in enumerate(code.units):
        for found in (
            {a for a in _arguments(words) if cut(words, a) == phrase} if mark in words else ()
        ):
            if not company or company in _next_argument(words, found):
                yield index, found.start
