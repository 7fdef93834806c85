"""C++ makes an object's members in the order of their declarations, whatever the constructor lists.

Block::Block(raw) : data_(raw), marks_(data_.size())     the fix
string data_; vector<char> marks_;                       upstream
vector<char> marks_; string data_;                       here: `data_` is read before it is made
"""

from collections.abc import Iterator

from backporter_executor.assurance.reliance.pairs import FunctionPair
from backporter_executor.base.findings import Finding
from backporter_executor.semantics.definitions import Tree
from backporter_executor.semantics.lookup import Lookup
from backporter_executor.semantics.phrases import calls_in, closing
from backporter_executor.semantics.sections import SectionStatement, finding_at


def initialiser_doubts(lookup: Lookup, pair: FunctionPair) -> Iterator[Finding]:
    head, path = pair.head, pair.stable.path
    if not head or not any(pair.ours.items[each.ours] is head for each in pair.edits):
        return
    for member, other in _reads(head):
        is_early = _precedes(lookup.result, path, member, other)
        if is_early and _precedes(lookup.upstream, lookup.upstream_path(path), other, member):
            text = f"`{member}` is now made from `{other}`, which only upstream declares before it"
            yield finding_at(pair.stable.after, head.line, "DECLARED_OTHERWISE", text)


def _reads(head: SectionStatement) -> Iterator[tuple[str, str]]:
    """Each member of a constructor's list, with each name in its value."""
    words = head.words
    rest = words[closing(words, words.index("(")) + 1 :] if "(" in words else ()
    for call in calls_in(head.language, rest) if rest[:1] == (":",) else ():
        names = head.language.names_in(word for each in call.arguments for word in each)
        yield from ((call.name, name) for name in sorted(names))


def _precedes(tree: Tree, path: str, one: str, other: str) -> bool:
    firsts, seconds = (
        [x for x in tree.near(path, name) if x.kind == "field"] for name in (one, other)
    )
    return any(
        (a.path, a.owner) == (b.path, b.owner) and a.line < b.line for a in firsts for b in seconds
    )
