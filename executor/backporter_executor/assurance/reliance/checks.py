"""All that an edit relies on, compared between upstream's tree and the stable one.

    if (len > MAX) goto out;

relies on what `len` and `MAX` are, on where `len` is set and used, on what is held at that point
and what `out` does, and on the conditions around it. Where none of that differs, the code that is
most closely tied to the edit is compared too. A difference in anything else is no finding.
"""

from collections.abc import Iterator, Sequence

from backporter_executor.assurance.reliance.build_settings import build_setting_doubts
from backporter_executor.assurance.reliance.callees import callee_doubts
from backporter_executor.assurance.reliance.callers import caller_doubts
from backporter_executor.assurance.reliance.closures import closure_doubts
from backporter_executor.assurance.reliance.conditions import (
    condition_doubts,
    decorator_doubts,
    flow_doubts,
    setting_doubts,
)
from backporter_executor.assurance.reliance.declarations import definition_doubts
from backporter_executor.assurance.reliance.exits import exit_doubts
from backporter_executor.assurance.reliance.fields import field_doubts
from backporter_executor.assurance.reliance.handovers import handover_doubts
from backporter_executor.assurance.reliance.holders import holder_doubts
from backporter_executor.assurance.reliance.hooks import hook_doubts
from backporter_executor.assurance.reliance.imports import (
    circle_doubts,
    export_doubts,
    import_doubts,
    namespace_doubts,
    narrowed_import_doubts,
)
from backporter_executor.assurance.reliance.initialisers import initialiser_doubts
from backporter_executor.assurance.reliance.keys import agreement_doubts, key_doubts, option_doubts
from backporter_executor.assurance.reliance.likenesses import (
    copied_head_doubts,
    repeated_call_doubts,
)
from backporter_executor.assurance.reliance.locals import local_doubts
from backporter_executor.assurance.reliance.members import member_doubts
from backporter_executor.assurance.reliance.objects import object_doubts
from backporter_executor.assurance.reliance.pairs import FunctionPair, function_pairs
from backporter_executor.assurance.reliance.permissions import (
    fixed_member_doubts,
    permission_doubts,
)
from backporter_executor.assurance.reliance.resources import resource_doubts
from backporter_executor.assurance.reliance.results import result_doubts
from backporter_executor.assurance.reliance.shadows import (
    redeclared_locals,
    shadowing_definitions,
    shadowing_locals,
    shared_values,
)
from backporter_executor.assurance.reliance.siblings import (
    override_doubts,
    sibling_doubts,
    unlisted_functions,
)
from backporter_executor.assurance.reliance.skips import skip_doubts
from backporter_executor.assurance.reliance.state import (
    balance_doubts,
    errno_doubts,
    lock_doubts,
    state_doubts,
    unheeded_state_doubts,
)
from backporter_executor.assurance.reliance.surroundings import surrounding_doubts
from backporter_executor.assurance.reliance.traits import (
    conversion_doubts,
    equality_doubts,
    trait_doubts,
)
from backporter_executor.assurance.reliance.users import (
    global_doubts,
    lost_user_doubts,
    user_doubts,
    value_doubts,
)
from backporter_executor.assurance.reliance.variables import variable_doubts
from backporter_executor.base.findings import Finding
from backporter_executor.semantics.lookup import Lookup
from backporter_executor.semantics.versions import StableVersions

# These go from sure to less sure.
_WITHIN_A_FUNCTION = (
    resource_doubts,
    permission_doubts,
    redeclared_locals,
    exit_doubts,
    skip_doubts,
    shadowing_locals,
    local_doubts,
    condition_doubts,
    flow_doubts,
    variable_doubts,
    object_doubts,
    errno_doubts,
)
_ALONG_CALLS = (callee_doubts, result_doubts, caller_doubts, fixed_member_doubts)
_WITHIN_A_FILE = (
    setting_doubts,
    decorator_doubts,
    state_doubts,
    unheeded_state_doubts,
    balance_doubts,
    lock_doubts,
    global_doubts,
    sibling_doubts,
)
_ACROSS_FILES = (
    override_doubts,
    equality_doubts,
    conversion_doubts,
    closure_doubts,
    initialiser_doubts,
    field_doubts,
    holder_doubts,
    agreement_doubts,
    option_doubts,
    key_doubts,
    handover_doubts,
)
_SAME_CAUSE = {"USED_OTHERWISE": "MOVED_EDIT", "OTHER_CONDITION": "OTHER_BLOCK"}
# A build may clear the first, and the second names no harm. So neither spares the search for more.
_WEAK = ("MISSING_NAME", "UNSURE_PLACE")


def reliance_doubts(lookup: Lookup, earlier: Sequence[Finding]) -> list[Finding]:
    """One finding for a line: the first, unless one of the `earlier` is about its names."""
    said = {(x.path, x.line) for x in earlier if x.code in ("MISSING_NAME", "DECLARED_OTHERWISE")}
    by_line: dict[tuple[str, int], Finding] = {}
    all_pairs: list[FunctionPair] = []
    for stable in lookup.stables:
        if stable.after.language.blocks != "none" and stable.upstreams:
            all_pairs += (pairs := list(function_pairs(stable, lookup.stables)))
            for finding in _of_file(lookup, stable, pairs, earlier):
                by_line.setdefault((finding.path, finding.line), finding)
    found = [each for place, each in by_line.items() if place not in said]
    is_flagged = any(x.about_code and x.code not in _WEAK for x in (*earlier, *found))
    if lookup.upstream_tree and not is_flagged:
        found += surrounding_doubts(lookup, all_pairs)
    return found


def _of_file(
    lookup: Lookup, stable: StableVersions, pairs: list[FunctionPair], earlier: Sequence[Finding]
) -> Iterator[Finding]:
    yield from import_doubts(lookup, stable)
    yield from narrowed_import_doubts(stable)
    yield from export_doubts(lookup, stable)
    yield from circle_doubts(lookup, stable)
    yield from namespace_doubts(lookup, stable)
    yield from build_setting_doubts(lookup, stable)
    yield from definition_doubts(lookup, stable)
    for pair in pairs:
        lines = {each.line for each in pair.ours.items}
        said = {
            each.code for each in earlier if each.path == pair.stable.path and each.line in lines
        }
        yield from (x for x in _of_function(lookup, pair) if _SAME_CAUSE.get(x.code) not in said)
    yield from user_doubts(lookup, stable)
    yield from value_doubts(stable)
    yield from lost_user_doubts(lookup, stable)
    yield from member_doubts(lookup, stable)
    yield from repeated_call_doubts(stable)
    yield from copied_head_doubts(stable)
    yield from trait_doubts(lookup, stable)
    yield from shadowing_definitions(lookup, stable)
    yield from hook_doubts(lookup, stable)
    yield from shared_values(stable)
    yield from unlisted_functions(stable)


def _of_function(lookup: Lookup, pair: FunctionPair) -> Iterator[Finding]:
    for check in _WITHIN_A_FUNCTION if pair.has_drift else ():
        yield from check(pair)
    for along_calls in _ALONG_CALLS:
        yield from along_calls(lookup, pair)
    for check in _WITHIN_A_FILE if pair.upstream.old.data != pair.stable.before.data else ():
        yield from check(pair)
    for across_files in _ACROSS_FILES:
        yield from across_files(lookup, pair)
