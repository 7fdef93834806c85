"""What ties one statement to others: a name that they share, a call, or a block.

    at &= w->size - 1;          a statement
    size_t at = w->pos - n;     tied to it by the local `at`
    w->size = size;             tied to it by the field `size`, in another function

Names are matched as they are written, in the files that differ from upstream's.
"""

import re
from collections.abc import Hashable, Iterable, Iterator
from itertools import islice, pairwise
from typing import Literal, NamedTuple

from backporter_executor.semantics import thresholds
from backporter_executor.semantics.divergence import word_pattern
from backporter_executor.semantics.effects import is_log, is_report
from backporter_executor.semantics.functions import Body
from backporter_executor.semantics.gists import macro_parameters
from backporter_executor.semantics.lookup import Lookup, is_constant
from backporter_executor.semantics.passages import Line, Passage, Passages, spellings_of
from backporter_executor.semantics.phrases import SELVES, Call, calls_in, is_within, member_access
from backporter_executor.semantics.routines import definition_texts, is_telling
from backporter_executor.semantics.uses import imported_names
from backporter_executor.syntax.model import short_name
from backporter_executor.syntax.registry import language_of
from backporter_executor.syntax.source import Source


class Tie(NamedTuple):
    kind: Literal["head", "block", "variable", "name", "body", "users"]
    scope: Hashable  # with the kind and the name, this tells one tie from another
    name: str
    size: int  # about how many statements have it
    lines: Iterable[Line]  # other files are parsed only once these are asked for


class Ties:
    def __init__(self, lookup: Lookup, edited: Iterable[Passage]) -> None:
        self._lookup, self._passages = lookup, Passages(lookup, edited)

    def of(self, line: Line) -> Iterator[Tie]:
        passage, body, at = line
        if heads := passage.beside(line, _governing):
            yield Tie("head", heads[0], "", len(heads), heads)
        if block := passage.beside(line, _governed):
            yield Tie("block", line, "", 2 * len(block), block)
        for path in sorted(body.paths[at].difference(macro_parameters(line.item))):
            yield from self._by_variable(line, path)
        for call in calls_in(line.item.language, line.item.words):
            yield from self._by_call(passage, call)

    def of_edit(self, edit: Line) -> Iterator[Tie]:
        """An edit also changes what it defines, or the function, type or table that it is in."""
        yield from self.of(edit)
        passage, body, at = edit
        names = re.findall(r"\w+", passage.function)[-2:]
        for index in () if passage.function else (at, *islice(body.heads_around(at), 1)):
            names += edit.item.language.declared(body.items[index])
        for name in names:
            is_function = name == short_name(passage.function)
            for paths, size in self._spread(passage, name):
                users = self._users(paths, name, is_function=is_function)
                # Most edits to a body are nothing to its callers, so that tie is a looser one.
                yield Tie("users", paths, name, 2 * size if passage.function else size, users)

    def _by_variable(self, line: Line, path: str) -> Iterator[Tie]:
        passage = line.passage
        root, *members = path.split(".")
        is_local = root in passage.locals or root in SELVES
        if root == "_" or (not is_local and line.item.language.is_standard_name(root)):
            return
        if passage.function and (is_local or members):
            users = [each for each in passage.lines if _touches(each, path)]
            yield Tie("variable", passage, path, len(users), users)
        types = (x for x in passage.parameters.get(root, ()) if x[0].isupper())
        for name in (*types, *members) if is_local else (root, *members):
            yield from self._by_name(passage, name.lstrip("@"))
        if not (is_local or members or root[0].isupper()):  # it may be a function, as a value
            yield from self._to_body(passage, root)

    def _by_name(self, near: Passage, name: str) -> Iterator[Tie]:
        for paths, size in self._spread(near, name):
            yield Tie("name", paths, name, size, self._sharers(paths, name))

    def _by_call(self, near: Passage, call: Call) -> Iterator[Tie]:
        language = near.source.language
        if is_log(call) or language.is_standard_name(call.name):
            return
        is_common = is_report(call) and self._files_having(call.name, near.source.path)[2:]
        bodies = [] if is_common else self._to_body(near, call.name, call.owner)
        if bodies or (call.owner and not language.has_preprocessor):
            yield from bodies
        else:
            yield from self._by_name(near, call.name)  # a macro, a class or a pointer to a function

    def _to_body(self, near: Passage, name: str, owner: str = "") -> list[Tie]:
        """None if several functions may be meant."""
        found: list[tuple[str, bytes]] = []
        for path in self._homes(near.source, name, owner)[: thresholds.WIDEST_TIE]:
            found += [(path, each) for each in definition_texts(self._content(path), name)]
            if found and owner in {"", *SELVES} and path == near.source.path:
                break
        return [
            Tie("body", path, name, len(text) // thresholds.STATEMENT_BYTES, self._body(path, name))
            for path, text in found
            if len(found) == 1
        ]

    def _homes(self, source: Source, name: str, owner: str) -> list[str]:
        """`json.parse()` and `rows.map()` may be a library's, unless the file imports our own."""
        paths = self._files_having(name, source.path)
        if owner in imported_names(source) or not (owner in {"", *SELVES} or is_telling(name)):
            around = self._lookup.result.around(source.path)
            return [each for each in paths if each == source.path or each in around]
        return list(paths)

    def _spread(self, near: Passage, name: str) -> Iterator[tuple[tuple[str, ...], int]]:
        """The passage's own file, and then all that have the name, with how often they have it."""
        pattern, home = word_pattern(name), near.source.path
        yield (home,), (at_home := len(pattern.findall(self._content(home))))
        paths = self._files_having(name, home) if at_home < thresholds.WIDEST_TIE else ()
        if 1 < len(paths) <= thresholds.WIDEST_TIE:
            yield paths, 1 + sum(len(pattern.findall(self._content(each))) for each in paths)

    def _files_having(self, name: str, home: str) -> tuple[str, ...]:
        word = name.encode("latin-1", "replace")
        changed = (each.path for each in self._lookup.stables if word in each.after.data)
        others = filter(self._is_quick_to_read, self._lookup.divergence.having(name))
        return tuple(dict.fromkeys([home, *changed, *others]))

    def _is_quick_to_read(self, path: str) -> bool:
        size = len(self._lookup.divergence.nearest[path])
        return size <= thresholds.TIED_FILE_BYTES or language_of(path).can_be_cut

    def _content(self, path: str) -> bytes:
        return self._lookup.result.content(path)

    def _body(self, path: str, name: str) -> Iterator[Line]:
        for passage in self._passages.functions_named(path, name):
            yield from passage.lines

    def _passages_having(self, paths: Iterable[str], name: str) -> Iterator[Passage]:
        return (each for path in paths for each in self._passages.having(path, name))

    def _lines_having(self, paths: Iterable[str], name: str) -> Iterator[Line]:
        for passage in self._passages_having(paths, name):
            yield from (each for each in passage.lines if _has_outer_name(each, name))

    def _users(self, paths: Iterable[str], name: str, *, is_function: bool) -> Iterator[Line]:
        """`Parser::LIMIT` only passes through its class, and so does not use it."""
        for line in self._lines_having(paths, name):
            if not _makes(line, name) and (is_function or not _is_qualifier(line, name)):
                yield line
        for passage in () if is_function else self._passages_having(paths, name):
            yield from _uses_of_whole(passage, name)

    def _sharers(self, paths: Iterable[str], name: str) -> Iterator[Line]:
        """The users of a variable act on each other. Those of a constant or a type do not.

        Nor do those of a name that no statement declares or sets, which is a library's.
        """
        found = list(self._lines_having(paths, name))
        makers = [each for each in found if _makes(each, name)]
        if any(each.item.kind == "type" for each in makers):
            found = [each for each in found if each in makers or _implements(each, name)]
        yield from makers if is_constant(name) or not makers else found


def _governing(body: Body, index: int) -> Iterator[int]:
    """The head of a statement's block, and its attributes. Only a union bears on its members."""
    if (head := next(body.heads_around(index), None)) is not None:
        if body.items[head].kind != "type" or "union" in body.items[head].words:
            yield head
        while head and body.items[head := head - 1].kind == "attribute":
            yield head


def _governed(body: Body, index: int) -> range:
    """The members of a type do not act together, as the statements of a block do."""
    return range(0) if body.items[index].kind == "type" else body.block(index)[1:]


def _uses_of_whole(passage: Passage, type_: str) -> Iterator[Line]:
    """Where a function copies, measures or hands on a parameter of that type."""
    names = {name for name, words in passage.parameters.items() if type_ in words}
    return (each for each in passage.lines if names & each.body.paths[each.at])


def _touches(line: Line, path: str) -> bool:
    """`s` touches `s.size`, and `s.pos` does not."""
    return any(is_within(each, path) or is_within(path, each) for each in line.body.paths[line.at])


def _has_outer_name(line: Line, name: str) -> bool:
    """And not only a local that is called the same."""
    item = line.item
    if line.passage.locals.isdisjoint((name, f"${name}")):
        return not spellings_of(name).isdisjoint(item.words) or name in item.names
    access = member_access(item.language)
    return any(before in access and word == name for before, word in pairwise(item.words))


def _implements(line: Line, type_: str) -> bool:
    """As Rust's `impl Drop for Frame` does."""
    return line.item.kind == "type" and ("for", type_) in pairwise(line.item.words)


def _is_qualifier(line: Line, name: str) -> bool:
    words, access = line.item.words, member_access(line.item.language)
    after = words[words.index(name) + 1 :][:2] if name in words else ()
    return len(after) == 2 and after[0] in access and after[1].lower() != "new"


def _makes(line: Line, name: str) -> bool:
    """Whether it declares the name or gives it a value, also as an item of a literal."""
    made, item = line.body.assignments[line.at], line.item
    if made and short_name(name) in map(short_name, made.targets):
        return True
    words = item.words[1:] if item.words[0] == "." else item.words
    is_key = words[0] == name and words[1:2] in ((":",), ("=",), (",",), ())
    return is_key or not spellings_of(name).isdisjoint(item.language.declared(item))
