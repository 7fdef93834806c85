"""Before Go 1.22, all turns of a loop share its variables.

for _, c := range conns {
    time.AfterFunc(idle, func() { c.Close() })     the fix: with `go 1.20`, each closes the last one
"""

from collections.abc import Iterator
from itertools import pairwise

from backporter_executor.assurance.reliance.pairs import FunctionPair
from backporter_executor.base.findings import Finding
from backporter_executor.semantics.functions import Body
from backporter_executor.semantics.lookup import Lookup
from backporter_executor.semantics.sections import finding_at
from backporter_executor.semantics.toolchains import shares_loop_variables_only_here


def closure_doubts(lookup: Lookup, pair: FunctionPair) -> Iterator[Finding]:
    for _, index in pair.edits if shares_loop_variables_only_here(lookup, pair.stable) else ():
        if name := next(_kept_loop_variables(pair.ours, index), ""):
            item = pair.ours.items[index]
            text = f"the new {item.quoted} keeps `{name}`, which all turns of its loop share"
            text += " with this tree's go.mod, and not with upstream's"
            yield finding_at(pair.stable.after, item.line, "DECLARED_OTHERWISE", text)
            return


def _kept_loop_variables(body: Body, index: int) -> Iterator[str]:
    """Those that the statement has in a closure, or takes the address of."""
    words = body.items[index].words
    is_closure = "func" in words
    inside = {word for each in body.block(index) for word in body.items[each].words}
    for name in sorted(filter(body.items[index].language.is_name, inside if is_closure else words)):
        at = body.declaration(index, name)
        if at is not None and at != index and body.items[at].kind == "loop":
            is_captured = is_closure or at not in body.function_around(index)
            if is_captured or ("&", name) in pairwise(words):
                yield name
