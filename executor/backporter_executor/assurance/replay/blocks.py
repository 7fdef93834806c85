"""The blocks that a section's statements lie in.

For example:

    if (n > max)        heads the block of `return -1;`
        return -1;
    else                is told as "the `else` of `if(n > max)`"
        store(n);
"""

from collections.abc import Iterator, Sequence

from backporter_executor.semantics.functions import parents_of
from backporter_executor.semantics.quoting import quotation, quotation_beside
from backporter_executor.semantics.sections import SectionStatement

Items = Sequence[SectionStatement]


def open_at(parents: Sequence[int], position: int) -> Iterator[int]:
    """The statement before `position`, and the heads of the blocks around it, innermost first."""
    index = position - 1
    while index >= 0:
        yield index
        index = parents[index]


def sibling_before(items: Items, parents: Sequence[int], index: int) -> int:
    return next((i for i in open_at(parents, index) if items[i].depth <= items[index].depth), -1)


def block_head(items: Items, parents: Sequence[int], index: int) -> int | None:
    """`index` or a head around it. Braces that only group statements head nothing."""
    while index >= 0 and items[index].words == ("{",):
        index = parents[index]
    return None if index < 0 or items[index].is_body_mark else index


def block_contrast(theirs: tuple[Items, int | None], ours: tuple[Items, int | None]) -> str:
    """Each is a section, and the head in it of the block that a statement lies in."""
    (there, their_lead), (here, our_lead) = _telling_head(*theirs), _telling_head(*ours)

    def under(head: SectionStatement | None, lead: str, other: SectionStatement | None) -> str:
        return f"under {lead}{head.quoted_beside(other or head)}" if head else "in no block"

    return f"{under(here, our_lead, there)}, and upstream has it {under(there, their_lead, here)}"


def branch_contrast(theirs: Sequence[str], ours: Sequence[str]) -> str:
    """Each is the #if branches that a statement lies in."""
    there, here = (
        tuple(word for each in own if each not in other for word in each.split())
        for own, other in ((theirs, ours), (ours, theirs))
    )
    if there and here:
        quoted = quotation_beside(here, there), quotation_beside(there, here)
        return "it is under {}, and upstream has it under {}".format(*quoted)
    if there or here:
        return (
            f"only {'upstream' if there else 'this tree'} has it under {quotation(there or here)}"
        )
    return "the #if branches around it differ here"


def _telling_head(items: Items, index: int | None) -> tuple[SectionStatement | None, str]:
    if index is not None and items[index].words in (("else",), ("else", ":")):
        before = sibling_before(items, parents_of(items[: index + 1]), index)
        return items[before], "the `else` of "
    return None if index is None else items[index], ""
