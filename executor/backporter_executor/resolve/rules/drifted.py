"""Drifted code: the fix removes a stretch, of which a small part is worded otherwise here."""

from collections.abc import Sequence

from backporter_executor.resolve.code.pairing import Pairing

RULE = "drifted"
MESSAGE = "the code that the fix removes is worded a little differently here, and is removed too"

_CONTROL = frozenset({"return", "goto", "raise", "assert", "if", "elif", "while"})


def may_remove(pairing: Pairing, removed: range, unlike: Sequence[int]) -> bool:
    """Whether the stable units for `unlike` may go. One that steers the program may not."""
    for index in unlike:
        ours = pairing.stable.units[pairing.partner[index]]
        if ours.is_head or ours.is_directive or ours.words[0] in _CONTROL:
            return False
    return 2 * len(unlike) <= len(removed)
