"""Every code that a finding can have, and how early a reviewer should read it."""

from collections.abc import Mapping
from enum import IntEnum, auto


class Rank(IntEnum):
    """The gravest first. Findings that only inform come after all others, whatever their rank."""

    BROKEN = auto()  # the result is not whole, or does not build
    LOST = auto()  # stable code is gone, and upstream's fix does not remove it
    CHECK = auto()  # a check is missing, weaker or late, or flawed code stays
    NAME = auto()  # a name does not resolve, or means something else here
    CORRECTION = auto()  # upstream has had second thoughts
    EDIT = auto()  # any other part of upstream's edit is missing or made otherwise
    RELIED_ON = auto()  # the code that the edit relies on differs, however the edit is made
    UNSEEN = auto()  # something could not be read or confirmed
    ADAPTED = auto()  # the result departs from upstream where the stable code does too
    PLACE = auto()  # the edit is upstream's, in code that differs
    SPELLING = auto()  # the same edit in other words
    REMARK = auto()


CODES: Mapping[Rank, tuple[str, ...]] = {
    Rank.BROKEN: ("CONFLICT_MARKER", "CHECK_FAILED", "CHECK_VOID", "BASE_BROKEN", "BROKEN_SYNTAX"),
    Rank.CHECK: (
        "UNFIXED_COPY",
        "PATCH_MAY_BE_CUT",
        "PATCH_MAY_BE_REVERSED",
        "PATCH_PART_NOT_APPLIED",
    ),
    Rank.NAME: ("MISSING_NAME", "DECLARED_OTHERWISE", "SHADOWED_NAME"),
    Rank.CORRECTION: (
        "REVERTED_UPSTREAM",
        "MENDED_UPSTREAM",
        "REWRITTEN_UPSTREAM",
        "CHANGED_SINCE",
    ),
    Rank.EDIT: ("MISSING_EDIT", "EXTRA_EDIT", "DIFFERENT_EDIT", "MOVED_EDIT", "OTHER_MODE"),
    Rank.RELIED_ON: ("USED_OTHERWISE", "HELD_OTHERWISE", "EXIT_DIFFERS", "TIED_CODE_DIFFERS"),
    Rank.UNSEEN: (
        "NOT_JUDGED",
        "SUBMODULE_MOVED",
        "EXTRA_COMMIT",
        "EARLIER_REVIEW",
        "NO_ORIGIN",
        "ORIGIN_NOT_HELD",
        "ORIGIN_NOT_UPSTREAM",
        "CANDIDATE_UNCONFIRMED",
        "CANDIDATE_NOT_APPLIED",
        "CANDIDATE_MAY_BE_FLAW",
        "RECIPE_CLAIM",
    ),
    Rank.PLACE: ("OTHER_BLOCK", "OTHER_CONDITION", "UNSURE_PLACE"),
    Rank.REMARK: (
        "RENAMED",
        "READ_AS_LINES",
        "TESTS_DROPPED",
        "TESTS_DIFFER",
        "TEST_LACKS_NAME",
        "DOCS_DROPPED",
        "DOCS_DIFFER",
        "FOLLOW_UP",
        "HISTORY_NOT_SEARCHED",
        "COPIES_NOT_SEARCHED",
        "NOT_READ_BY_CHECKS",
        "FIX_LEFT_OUT",
        "ORIGIN_COMPARED",
        "CARRIED_BEFORE",
        "CANDIDATE_NOT_NEEDED",
        "CVE_STATUS_PROPOSED",
        "NO_PTEST",
        "QUEUE_CLAIM",
        "QUEUE_FUZZ",
        "OTHER_SERIES",
        "PATCHDIR",
        "VARIANTS_NOT_PATCHED",
        "LAYER_IS_PINNED",
        "NO_IDENTITY",
        "TEST_EDITED",
        "TEST_PASSES_ON_BASE",
        "TEST_DID_NOT_RUN_ON_BASE",
        "REPRODUCER_PASSES_ON_BASE",
        "REPRODUCER_DID_NOT_RUN_ON_BASE",
        "MORE_FINDINGS",
    ),
}
_RANKS = {code: rank for rank, codes in CODES.items() for code in codes}


def rank_of(code: str) -> Rank:
    """A stored finding may have a code that this release does not know."""
    return _RANKS.get(code, Rank.EDIT)
