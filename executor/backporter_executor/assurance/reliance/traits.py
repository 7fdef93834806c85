"""An operator in the edit may rest on an implementation that no word of the edit names.

if state == State::Closed           the fix
#[derive(Clone, PartialEq)]         upstream's State
#[derive(Clone)]                    the stable one, which cannot be compared
"""

import re
from collections.abc import Iterator

from backporter_executor.assurance.reliance.pairs import FunctionPair
from backporter_executor.base.findings import Finding
from backporter_executor.semantics.definitions import Tree
from backporter_executor.semantics.lookup import Lookup
from backporter_executor.semantics.phrases import calls_in
from backporter_executor.semantics.sections import SectionStatement, finding_at
from backporter_executor.semantics.uses import new_uses
from backporter_executor.semantics.versions import StableVersions

_CODE = "DECLARED_OTHERWISE"
# Each trait that can be derived, with the words that need it.
_NEEDED_BY = {
    "PartialEq": {"==", "!=", "contains"},
    "PartialOrd": {"<=", ">="},
    "Clone": {"clone", "cloned"},
    "Default": {"default", "unwrap_or_default", "take"},
}
_CONVERSION = re.compile(r"impl From<(?:\w+::)*(\w+)> for (\w+)")
_CONVERTING = frozenset({"map_err", "ok_or", "ok_or_else", "ok"})
_COMPARING = frozenset({"contains", "containsKey", "equals", "indexOf", "remove"})
_EQUALITY = re.compile(rb"(?:boolean|int) (equals|hashCode)\(")


def trait_doubts(lookup: Lookup, stable: StableVersions) -> Iterator[Finding]:
    for _, _, item, use in new_uses(stable) if stable.after.language.has_traits else ():
        needed = {trait for trait, words in _NEEDED_BY.items() if not words.isdisjoint(item.words)}
        is_type = use.is_qualifier and use.name[0].isupper()
        for each in lookup.result.near(stable.path, use.name) if needed and is_type else ():
            theirs = _traits(lookup.upstream, lookup.upstream_path(each.path), use.name)
            if lacking := needed & theirs - _traits(lookup.result, each.path, use.name):
                text = f"{item.quoted} needs `{min(lacking)}`, which only upstream's {use.name} has"
                yield finding_at(stable.after, item.line, _CODE, text)


def conversion_doubts(lookup: Lookup, pair: FunctionPair) -> Iterator[Finding]:
    """Rust's `?` needs a way from the error of what it follows to that of the function."""
    if not (pair.language.has_traits and pair.head):
        return
    items = (pair.ours.items[each.ours] for each in pair.edits)
    for item in (each for each in items if _asks_anew(pair.stable, each)):
        for path in (pair.stable.path, *lookup.result.around(pair.stable.path)):
            contents = (
                lookup.upstream.content(lookup.upstream_path(path)),
                lookup.result.content(path),
            )
            theirs, ours = ({*_CONVERSION.findall(each.decode("latin-1"))} for each in contents)
            for source, error in sorted(theirs - ours):
                if error in pair.head.words:
                    text = f"{item.quoted} may need `From<{source}>`"
                    text += f", which only upstream's {error} has"
                    yield finding_at(pair.stable.after, item.line, _CODE, text)


def _asks_anew(stable: StableVersions, item: SectionStatement) -> bool:
    """Whether a `?` follows a call that the file never made, with no conversion of its own."""
    calls = (
        x for x in calls_in(item.language, item.words) if item.words[x.span.stop :][:1] == ("?",)
    )
    return any(x.name not in _CONVERTING and not stable.before.mentions(x.name) for x in calls)


def equality_doubts(lookup: Lookup, pair: FunctionPair) -> Iterator[Finding]:
    """Without a method of its own, an object equals only itself."""
    ours = pair.ours
    for index in (x.ours for x in pair.edits if _COMPARING.intersection(ours.items[x.ours].words)):
        item = ours.items[index]
        declarations = (ours.declaration(index, each) for each in sorted(ours.paths[index]))
        words = (word for at in declarations if at is not None for word in ours.items[at].words)
        for name in dict.fromkeys(each for each in words if each[0].isupper()):
            if method := _lost_equality(lookup, pair.stable, name):
                text = f"{item.quoted} needs `{method}`, which only upstream's {name} has"
                yield finding_at(pair.stable.after, item.line, _CODE, text)


def _lost_equality(lookup: Lookup, stable: StableVersions, name: str) -> str:
    for path in (x for x in lookup.result.around(stable.path) if f"/{name}." in f"/{x}"):
        theirs = lookup.upstream.content(lookup.upstream_path(path))
        lost = {*_EQUALITY.findall(theirs)} - {*_EQUALITY.findall(lookup.result.content(path))}
        return min(lost, default=b"").decode()
    return ""


def _traits(tree: Tree, path: str, name: str) -> set[str]:
    """The words of a type's attributes, and of the heads of its implementations."""
    found: set[str] = set()
    attributes: list[str] = []
    for each in tree.source(path).statements:
        if each.kind == "type" and name in each.words:
            found.update(attributes, each.words)
        attributes = [*attributes, *each.words] if each.kind == "attribute" else []
    return found
