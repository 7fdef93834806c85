"""Where a new item goes in a list whose order is only a habit, such as a file's imports.

    upstream's list    its habit       the stable list    the result
    a  c  +d  f        alphabetical    a  c  e  f         a  c  d  e  f
    m  z  +b           new ones last   m  z  k            m  z  k  b
    z  +b  m  a        none            z  k  m  a         z  b  k  m  a

It goes between its nearest neighbours that the stable list has too. Among the stable list's own
items there, it follows the habit.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from backporter_executor.resolve import thresholds

_Alphabet = Callable[[str], str]
# Tools differ on capitals: they go first, they make no difference, or constants lead classes.
_ALPHABETS: tuple[_Alphabet, ...] = (
    str,
    str.lower,
    lambda text: f"{not text.isupper():d}{not text[:1].isupper():d}{text.lower()}",
)


class Listed(NamedTuple):
    """An item of upstream's list."""

    text: str  # what it is sorted by
    here: int | None  # its index in the stable list


def position(ours: Sequence[str], theirs: Sequence[Listed], index: int) -> int:
    """Where in `ours` the item `theirs[index]` goes."""
    between = stretch(len(ours), theirs, index)
    start, stop = between.start, between.stop
    lists = ours, [each.text for each in theirs]
    key = min(_ALPHABETS, key=lambda alphabet: _disorder(lists, alphabet))
    if _disorder(lists, key) <= thresholds.SORTED_LIST_DISORDER:
        return start + _sorted_place(list(map(key, ours[start:stop])), key(theirs[index].text))
    is_last = index == len(theirs) - 1
    has_previous = index > 0 and theirs[index - 1].here is not None
    return stop if is_last or (not has_previous and theirs[index + 1].here is not None) else start


def sorted_position(ours: Sequence[str], theirs: Sequence[str], text: str) -> int | None:
    """None unless both lists are in strict alphabetical order, and that is no chance."""
    key = next((each for each in _ALPHABETS if not _disorder([ours, theirs], each)), None)
    if not key or len(ours) < thresholds.FEWEST_SORTED:
        return None
    return bisect_left(ours, key(text), key=key)


def is_alphabetical(texts: Sequence[str]) -> bool:
    """For the most part."""
    return any(_disorder([texts], each) <= thresholds.SORTED_LIST_DISORDER for each in _ALPHABETS)


def stretch(size: int, theirs: Sequence[Listed], index: int) -> range:
    """The items of a stable list of this `size` that lie between the item's neighbours."""
    above, below = (
        [each.here for each in side if each.here is not None]
        for side in (theirs[:index], theirs[index + 1 :])
    )
    start = above[-1] + 1 if above else 0
    return range(start, max(start, below[0] if below else size))


def _disorder(lists: Sequence[Sequence[str]], key: _Alphabet) -> float:
    """The share of neighbours that are not in alphabetical order."""
    descents = [key(a) > key(b) for each in lists for a, b in pairwise(each)]
    return sum(descents) / max(len(descents), 1)


def _sorted_place(texts: Sequence[str], text: str) -> int:
    """The first position with the fewest of `texts` on its wrong side."""
    misplaced = list(accumulate((1 if each > text else -1 for each in texts), initial=0))
    return misplaced.index(min(misplaced))
