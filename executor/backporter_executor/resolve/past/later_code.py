"""An edit to code that upstream wrote after the stable branch left: this tree never had it.

    upstream                      the fix                      here
    read(a);                      read(a, size);               carried
    read(b);   added last year    read(b, size);               left out

That a commit added the lines is not enough. It may have moved them from somewhere else, and the
stable branch may have picked it.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches

from backporter_executor.base.sequences import cut
from backporter_executor.resolve.past import thresholds
from backporter_executor.resolve.past.patching import Patch, indent, spellings
from backporter_executor.syntax.path_kinds import kind_of
from backporter_executor.syntax.source import parse

RULE = "later-code"

_Words = frozenset[bytes]
_LINE_BYTES = 200  # that are compared letter by letter


def without(patch: Patch, added: range, lines: Sequence[bytes]) -> Patch | None:
    """What is left of `patch` in a file that lacks the lines `added`."""
    outermost = min(map(indent, filter(bytes.strip, cut(lines, added))), default=0)
    if patch.span:
        is_inside = added.start <= patch.span.start and patch.span.stop <= added.stop
        stands_alone = _is_at_level(patch, outermost) and not rewords(patch, cut(lines, patch.span))
        return None if is_inside and not stands_alone else patch
    for each in spellings(patch, lines):
        if not added.start < each.span.start < added.stop:
            return each
    # Between two added functions or fields is not inside either.
    beside = (each for each in spellings(patch, lines) if _is_at_level(each, outermost))
    return next(beside, None)


def rewords(patch: Patch, gone: Sequence[bytes]) -> bool:
    """Whether the patch brings any of the lines `gone` back, as they are or in other words."""
    return bool(_found(_telling(gone), _telling(patch.lines)))


def keeps_most_of(patch: Patch, gone: Sequence[bytes]) -> bool:
    """As `rewords`, or whether one of those lines comes back with only a few letters changed."""
    before, after = ([line.strip()[:_LINE_BYTES] for line in side] for side in (gone, patch.lines))
    return rewords(patch, gone) or any(
        get_close_matches(line, after, cutoff=thresholds.SAME_TEXT_SIMILARITY)
        for line in before
        if _telling([line])
    )


def is_dispensable(
    patch: Patch, others: Iterable[Patch], added: range, path: str, lines: Sequence[bytes]
) -> bool:
    """Whether the older code can do without this edit to the later lines `added`.

    So it can if they are a function or a file of their own, or if the edit is one of many alike. A
    later table of defaults, or a step of an older function, may do what older code did otherwise.
    """

    def brought(each: Patch) -> frozenset[bytes]:
        words = (frozenset().union(*_telling(side)) for side in (each.lines, cut(lines, each.span)))
        return frozenset.difference(*words)

    if not patch.lines or len(added) == len(lines) or kind_of(path) != "code":
        return True
    if any(brought(patch) == brought(other) for other in others if not other.meets(added)):
        return True
    line = patch.span.start + 1
    function = parse(path, b"".join(lines)).excerpt_at_line(line).function_at(line)
    return bool(function and function.start_line > added.start)


def brings_back(patches: Iterable[Patch], gone: Sequence[bytes]) -> bool:
    """Whether the patches add most of the lines `gone` somewhere, word for word."""
    lines = _telling(gone)
    return 2 * len(lines & _telling(x for patch in patches for x in patch.lines)) > len(lines)


def source_of(
    patch: Patch, added: range, lines: Sequence[bytes], places: Mapping[str, Iterable[bytes]]
) -> str | None:
    """Which of `places` has the added code that the patch is about, if any has."""
    start, stop = patch.span.start, patch.span.stop
    own, around = (
        _telling(lines[max(start - reach, added.start) : min(stop + reach, added.stop)])
        for reach in (0, thresholds.LATER_CODE_REACH)
    )
    votes: Counter[str] = Counter()
    for place, theirs in places.items():
        words = _telling(theirs)
        found = _found(around, words)
        if (own and 2 * _found(own, words) >= len(own)) or 2 * found > len(around):
            votes[place] = found
    return votes.most_common(1)[0][0] if votes else None


def _telling(lines: Iterable[bytes]) -> set[_Words]:
    """The words of each line. A brace or a lone `else` is found anywhere, and is passed over."""
    return {words for line in lines if len(words := frozenset(re.findall(rb"\w+", line))) > 1}


def _found(wanted: set[_Words], among: set[_Words]) -> int:
    def is_like(one: _Words, other: _Words) -> bool:
        return len(one & other) >= thresholds.SAME_LINE_SIMILARITY * len(one | other)

    return sum(each in among or any(is_like(each, other) for other in among) for each in wanted)


def _is_at_level(patch: Patch, level: int) -> bool:
    code = [line for line in patch.lines if line.strip()]
    return bool(code) and indent(code[0]) == indent(code[-1]) == level
