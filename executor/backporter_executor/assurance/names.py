"""Names that the backport uses, and that the stable tree lacks or declares otherwise."""

from collections.abc import Iterable, Iterator, Sequence

from backporter_executor.assurance.c_calls import misfit_calls
from backporter_executor.assurance.c_names import lacking_in_c
from backporter_executor.assurance.c_records import misplaced_fields, repeated_declarations
from backporter_executor.assurance.lookup import Lack, Lookup, added_items
from backporter_executor.assurance.model import Finding
from backporter_executor.assurance.python_names import lacking_in_python
from backporter_executor.assurance.sections import finding_at
from backporter_executor.assurance.versions import Stable
from backporter_executor.git.store import Store
from backporter_executor.syntax.source import Source


def missing_names(
    store: Store, before_tree: str, after_tree: str, stables: Sequence[Stable]
) -> list[Finding]:
    lookup = Lookup(store, before_tree, after_tree, stables)
    findings = []
    for stable in stables:
        lacks = ((stable.after, lack) for lack in lacking_names(lookup, stable))
        findings += _findings("MISSING_NAME", lacks)
        if stable.after.language == "c":
            repeats = ((stable.after, lack) for lack in repeated_declarations(stable))
            findings += _findings("DECLARED_OTHERWISE", (*misfit_calls(lookup, stable), *repeats))
    return findings


def lacking_names(lookup: Lookup, stable: Stable) -> list[Lack]:
    """Each name once, at its first use."""
    first: dict[str, Lack] = {}
    for lack in _lacks(lookup, stable):
        first.setdefault(lack.name, lack)
    return list(first.values())


def _findings(code: str, lacks: Iterable[tuple[Source, Lack]]) -> list[Finding]:
    return [
        finding_at(source, line, code, f"{name} {reason}") for source, (name, line, reason) in lacks
    ]


def _lacks(lookup: Lookup, stable: Stable) -> Iterator[Lack]:
    language = stable.after.language
    if language == "lines":
        yield from _lacking_in_lines(lookup, stable)
    elif language == "python":
        yield from lacking_in_python(lookup, stable)
    else:
        yield from lacking_in_c(lookup, stable)
    if language == "c":
        yield from misplaced_fields(lookup, stable)


def _lacking_in_lines(lookup: Lookup, stable: Stable) -> Iterator[Lack]:
    """With no grammar, a word is a name if upstream's file had it before the fix."""
    lines = {item.line for _, _, item in added_items(stable)}
    for word, _, line, _ in (token for token in stable.after.tokens if token.line in lines):
        is_theirs = any(each.old.mentions(word) for each in stable.upstreams)
        if is_theirs and not stable.before.mentions(word) and not lookup.is_mentioned(word):
            yield Lack(word, line, "is nowhere in the stable tree")
