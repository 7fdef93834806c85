"""Carrying one fix onto a tree. An attempt in which the rules did too much is made again.

they left out all of the code, as later than this tree    again, without upstream's history
they left out tests or docs that were the whole fix       again, leaving nothing out
they reworded a clean merge that needed none of it        again, in upstream's words
"""

from collections.abc import Callable
from functools import partial

from backporter_executor.fixes.model import Fix, Layout
from backporter_executor.git.store import Sides, Store
from backporter_executor.resolve.carrier import Carrier
from backporter_executor.resolve.model import Carried
from backporter_executor.resolve.past import later_code
from backporter_executor.resolve.past.lineage import Branch, Past
from backporter_executor.resolve.rules import (
    companions,
)
from backporter_executor.semantics.versions import (
    UnreadableError,
    changes_only_inline_tests,
    read_source,
)
from backporter_executor.syntax.path_kinds import kind_of


def carry(
    store: Store, fix: Fix, tree: str, layout: Layout, *, rules: bool, branch: Branch | None = None
) -> Carried:
    """`tree` with the fix merged in. With `rules`, they settle the conflicts they are sure of.

    With `branch`, the rules also read what upstream has done since that left.
    """
    past = Past(store, fix.parent, branch) if rules and branch and fix.parent else None
    attempt = partial(_attempt, partial(Carrier, store, fix, tree, layout, rules))
    carried = attempt(companions.KINDS, past)
    if _lacks_all_code(store, carried, tree):
        # That the flaw is not here at all is for a person to confirm.
        return attempt(companions.KINDS, None)
    code = [
        change for change in carried.changes if companions.kind_at(change.upstream_path) == "code"
    ]
    if carried.used_rules and carried.tree == tree and changes_only_inline_tests(store, code):
        # These tests or docs were the whole of the fix, so they cannot be left out.
        retried = attempt(frozenset(), past)
        return retried if retried.tree != tree or retried.conflicts else attempt(frozenset(), None)
    return carried


def _attempt(
    carrier_for: Callable[..., Carrier],
    dispensable: frozenset[companions.Kind],
    past: Past | None,
) -> Carried:
    """A clean merge is put in the stable tree's words only if upstream's would not resolve."""
    carrier = carrier_for(dispensable, past, may_reword=True)
    carried = carrier.carry()
    if not carrier.has_reworded:
        return carried
    plain = carrier_for(dispensable, past, may_reword=False).carry()
    # An import from upstream's file makes its words resolve, but the tree has its own for that.
    needs_help = plain.conflicts or not set(plain.adaptations) <= set(carried.adaptations)
    return carried if needs_help and not carried.conflicts else plain


def _lacks_all_code(store: Store, carried: Carried, tree: str) -> bool:
    """Whether code was left out as later than the tree, and no other code changes."""
    left_out = (each.path for each in carried.adaptations if each.rule == later_code.RULE)
    if "code" not in map(kind_of, left_out):
        return False
    changed = store.diff(tree, carried.tree).items()
    return all(
        kind_of(path) != "code" or _is_same_code(store, path, sides) for path, sides in changed
    )


def _is_same_code(store: Store, path: str, sides: Sides) -> bool:
    """But for comments and layout."""
    try:
        before, after = ([t.text for t in read_source(store, path, side).tokens] for side in sides)
    except UnreadableError:
        return False
    return before == after
