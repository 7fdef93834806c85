"""Names that the backport uses and the stable tree lacks."""

from collections.abc import Iterator, Sequence

from backporter_executor.assurance.c_names import lacking_in_c
from backporter_executor.assurance.lookup import Lack, Lookup, added_items
from backporter_executor.assurance.model import Finding
from backporter_executor.assurance.python_names import lacking_in_python
from backporter_executor.assurance.sections import title
from backporter_executor.assurance.versions import Stable
from backporter_executor.git.store import Store


def missing_names(
    store: Store, before_tree: str, after_tree: str, stables: Sequence[Stable]
) -> list[Finding]:
    lookup = Lookup(store, before_tree, after_tree, stables)
    return [
        Finding(
            "MISSING_NAME", stable.path, f"{title(lack.key)}, {lack.name} {lack.reason}", lack.line
        )
        for stable in stables
        for lack in lacking_names(lookup, stable)
    ]


def lacking_names(lookup: Lookup, stable: Stable) -> list[Lack]:
    """Each name once, at its first use."""
    if stable.after.language == "lines":
        lacks = _lacking_in_lines(lookup, stable)
    elif stable.after.language == "python":
        lacks = lacking_in_python(lookup, stable)
    else:
        lacks = lacking_in_c(lookup, stable)
    return list({lack.name: lack for lack in reversed(list(lacks))}.values())[::-1]


def _lacking_in_lines(lookup: Lookup, stable: Stable) -> Iterator[Lack]:
    """With no grammar, a word is a name if upstream's file had it before the fix."""
    lines = {item.line for _, _, item in added_items(stable)}
    theirs = {name for upstream in stable.upstreams for name in upstream.old.names}
    for token in stable.after.tokens:
        is_suspect = token.line in lines and token.text in theirs - stable.before.names
        if is_suspect and not lookup.is_mentioned(token.text):
            yield Lack(token.text, "", token.line, "is nowhere in the stable tree")
