"""Reformatted code: the edit goes in by its tokens, and what it adds takes the stable style."""

from backporter_executor.resolve.code.pairing import Pairing
from backporter_executor.resolve.code.units import Code

RULE = "reformat"
MESSAGE = "the code is laid out differently here; what the fix adds follows this file's style"


def is_reformatted(pairing: Pairing, span: range) -> bool:
    """Whether equal code around `span` of upstream's units is laid out otherwise."""
    return any(
        _layout(pairing.old, i) != _layout(pairing.stable, pairing.partner[i])
        for i in pairing.around(span)
        if pairing.is_exact(i) and not pairing.old.units[i].is_directive
    )


def _layout(code: Code, index: int) -> list[str | None]:
    inner = (code.gap(token) for token in code.units[index].tokens[1:])
    lead = code.indent(index) if code.starts_line(index) else None
    return [lead, *(None if gap.strip() else gap for gap in inner)]
