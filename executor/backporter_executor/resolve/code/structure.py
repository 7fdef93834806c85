"""Whether an edit, at a place in the stable file, has the same bearing on the blocks around it.

    upstream              stable
    prepare();            if (ready)
    + check();                use();
    use();

Before `use();` the check would become the body of the stable `if`, so that place is refused.
"""

from itertools import accumulate

from backporter_executor.base.sequences import Edit, cut
from backporter_executor.resolve.code.pairing import Pairing
from backporter_executor.resolve.code.units import OPEN, UnitFile
from backporter_executor.syntax.model import Unit


def is_in_same_block(pairing: Pairing, theirs: int, ours: int, first: Unit) -> bool:
    """Whether the braces and the #if branches agree at two places for code that starts so."""

    def agree(i: int, j: int) -> bool:
        if i < pairing.theirs.start or j < pairing.ours.start:
            return i < pairing.theirs.start and j < pairing.ours.start
        return pairing.partner.get(i, j) == j and pairing.origin.get(j, i) == i

    (brace, branch), (our_brace, our_branch) = (
        pairing.old.enclosing(theirs),
        pairing.stable.enclosing(ours),
    )
    if guarded := guarded_body(pairing):
        if not guarded.start <= ours <= guarded.stop:
            return False
        if our_branch == guarded.start - 1:
            our_branch = pairing.stable.enclosing(our_branch)[1]
    if first.role == "clause":  # it ends whichever clause stands before it
        brace, our_brace = pairing.old.block_at(theirs), pairing.stable.block_at(ours)
    # Upstream may have put under an #if what the stable file always compiles.
    while branch >= pairing.theirs.start and branch not in pairing.partner:
        if agree(branch, our_branch) or not pairing.old.units[branch].directive.startswith("if"):
            break
        branch = pairing.old.enclosing(branch)[1]
    if brace < 0 and _open_group(pairing.old, theirs) != _open_group(pairing.stable, ours):
        return False
    return agree(brace, our_brace) and agree(branch, our_branch)


def guarded_body(pairing: Pairing) -> range:
    """The stable function's whole body, if only here it is under an #if. The fix goes in it."""
    stable, last = pairing.stable, pairing.ours.stop - 1
    opening, end = stable.openers.get(last, -2) + 1, last - 1
    is_whole_body = stable.unit(end).directive == "endif" and stable.enclosing(end)[1] == opening
    is_own = pairing.origin.keys().isdisjoint((opening, end))
    is_function = stable.function_of(pairing.ours) is not None
    return range(opening + 1, end) if is_whole_body and is_own and is_function else range(0)


def _open_group(code: UnitFile, position: int) -> tuple[str, ...]:
    """The head of the bracketed declarations around a place at the top level, as `const (`."""
    if code.language.blocks != "braces":
        return ()
    margin = next((n for n in reversed(range(position)) if not code.width(n)), -1)
    return code.keys[margin] if code.unit(margin).words[-1] == "(" else ()


def cuts_off_own_code(pairing: Pairing, new: UnitFile, edit: Edit, target: range) -> bool:
    """Whether the edit ends a block early, which would leave stable code above it behind."""

    def lowest(code: UnitFile, span: range) -> int:
        steps = ((u.role == "open") - (u.role == "close") for u in cut(code.units, span))
        return min(accumulate(steps, initial=0))

    own = range(pairing.between(edit.removed.start, edit.removed.stop).start, target.start)
    has_own = any(not pairing.stable.units[j].is_brace for j in own)
    return has_own and lowest(new, edit.added) < lowest(pairing.old, edit.removed)


def goes_on_from_the_same_block(pairing: Pairing, theirs: int, ours: int) -> bool:
    """For an `else` or a handler: only braces may lie between it and what both files have."""
    old, stable = pairing.old, pairing.stable
    skipped = old.units[pairing.nearest(theirs, theirs).start : theirs]
    skipped += stable.units[pairing.between(theirs, theirs).start : ours]
    return old.language.blocks != "braces" or all(unit.is_brace for unit in skipped)


def is_whole(code: UnitFile, span: range) -> bool:
    """Whether these units close each block and #if that they open, and no other."""
    (block, branch), (last_block, last_branch) = map(code.enclosing, (span.start, span.stop))
    if code.unit(span.start).kind == "case":  # a case may be a clause, which the next one ends
        block, last_block = code.block_at(span.start), code.block_at(span.stop)
    return (block, branch) == (last_block, last_branch)


def stands_alone(code: UnitFile, span: range) -> bool:
    """Whether these are whole statements and blocks, which no code beside them hangs on."""
    if all(unit.role == "statement" and unit.words[-1] != ":" for unit in cut(code.units, span)):
        return True
    if code.language.blocks == "indentation" and code.width(span.stop) > code.width(span.start):
        return False
    is_tied = any(code.unit(n).kind in ("else", "handler") for n in (span.start, span.stop))
    return is_whole(code, span) and not (is_tied or code.unit(span.stop - 1).is_head)


def heads_around(code: UnitFile, position: int) -> list[int]:
    """The units that head the blocks which are open before a unit."""
    if code.language.blocks == "indentation":
        return _heads(code, position)
    heads = [position - 1] * code.unit(position - 1).is_head
    while (position := code.enclosing(position)[0]) >= 0:
        heads.append(position - (code.keys[position] == OPEN))
    return heads


def is_kept(pairing: Pairing, new: UnitFile, edit: Edit, target: range) -> bool:
    """The edit must not come between a head and its body, or take a body over."""
    old, stable, removed = pairing.old, pairing.stable, edit.removed
    if is_one_for_one(old, new, edit):
        return True
    if old.language.blocks == "indentation" and not _is_in_same_suite(pairing, new, edit, target):
        return False
    return _seams(old, removed) == _seams(stable, target)


def is_one_for_one(old: UnitFile, new: UnitFile, edit: Edit) -> bool:
    """Whether each unit gives way to one of the same sort."""

    def shapes(code: UnitFile, span: range) -> list[object]:
        if code.language.blocks == "indentation":
            return [(code.width(n), code.units[n].words[-1] == ":") for n in span]
        return ["statement" if u.is_directive else u.role for u in cut(code.units, span)]

    return shapes(old, edit.removed) == shapes(new, edit.added)


def _seams(code: UnitFile, span: range) -> tuple[object, ...]:
    """Whether the unit before leads on into `span`, and whether the one after carries it on."""
    return code.language.seams(code.unit(span.start - 1), code.unit(span.stop))


def _is_in_same_suite(pairing: Pairing, new: UnitFile, edit: Edit, target: range) -> bool:
    """For indented blocks: the same ones must be open before the edit, and go on after it."""
    old, stable, removed = pairing.old, pairing.stable, edit.removed
    width = new.width(edit.added.start) if edit.added else old.width(removed.start)
    theirs = [head for head in _heads(old, removed.start) if old.width(head) < width]
    ours = _heads(stable, target.start)[: len(theirs)]
    if len(ours) < len(theirs) or not all(
        pairing.partner.get(i, j) == j and pairing.origin.get(j, i) == i
        for i, j in zip(theirs, ours, strict=True)
    ):
        return False
    depth = _depth(old, removed.stop)
    if removed.stop in pairing.partner or depth > len(theirs):
        return _depth(stable, target.stop) == depth
    return _depth(stable, target.stop) <= len(theirs)


def _heads(code: UnitFile, position: int) -> list[int]:
    """The heads of the blocks that are open before a unit, outermost first."""
    heads: list[int] = []
    width = None
    for index in reversed(range(position)):
        if width is None or code.width(index) < width:
            width = code.width(index)
            heads += [index] * (code.units[index].words[-1] == ":")
        if not width:
            break
    return heads[::-1]


def _depth(code: UnitFile, index: int) -> int:
    return sum(code.width(head) < code.width(index) for head in _heads(code, index))
