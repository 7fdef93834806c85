"""Keeping a file whole when a hunk's lines stand in for stable lines that end elsewhere.

    the hunk has         if (x) {          the stable lines have    if (x)
                             f();                                    f();

Laid in as it is, the hunk would leave a brace open to the end of the file. So a `}` is put after
it, in both the old and the new version, where it is no part of the change.
"""

import re
from collections.abc import Sequence
from itertools import accumulate, chain

_COMMENT_MARK = re.compile(rb"/\*|\*/")
_SURE_MARK = re.compile(rb"(?:^|\s)(?:/\*|\*/)")


def padding(
    theirs: Sequence[bytes], ours: Sequence[bytes], file: Sequence[bytes]
) -> tuple[list[bytes], list[bytes]]:
    """What goes before and after `theirs`, for it to leave open what `ours` does in `file`."""
    have, want = b"".join(theirs), b"".join(ours)
    # Where no comment is written so, these marks are parts of patterns, such as /a.*/ and "src/*".
    has_comments = any(map(_SURE_MARK.search, chain(theirs, file)))
    (starts_inside, ends_inside), (must_start, must_end) = (
        _in_comment(text if has_comments else b"") for text in (have, want)
    )
    opening, closing = _braces(have, want)
    # Braces must stand outside any comment.
    if starts_inside != must_start or (opening and must_start):
        opening = [b"*/"] * must_start + opening + [b"/*"] * starts_inside
    if ends_inside != must_end or (closing and must_end):
        closing = [b"*/"] * ends_inside + closing + [b"/*"] * must_end
    if (have + want).count(b'"""') % 2:
        is_at_end = b'"""' in b"".join(theirs[len(theirs) // 2 :])
        (closing if is_at_end else opening).append(b'"""')
    return opening, closing


def _in_comment(text: bytes) -> tuple[bool, bool]:
    """Whether `text` is seen to start, and to end, inside a comment."""
    marks = _COMMENT_MARK.findall(text)
    return marks[:1] == [b"*/"], marks[-1:] == [b"/*"]


def _braces(have: bytes, want: bytes) -> tuple[list[bytes], list[bytes]]:
    def depths(text: bytes) -> list[int]:
        steps = (1 if brace == b"{" else -1 for brace in re.findall(rb"[{}]", text))
        return list(accumulate(steps, initial=0))

    def lines(change: int) -> list[bytes]:
        return [b"{"] * change + [b"}"] * -change

    theirs, ours = depths(have), depths(want)
    first = min(ours) - min(theirs)
    return lines(first), lines(ours[-1] - theirs[-1] - first)
