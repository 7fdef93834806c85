"""Where a name is defined, in C, C++ and Python.

For example:

    find_symbol(store, tree, "Parser::feed")    # [Symbol("parser.cc", 40, 62, "function", ...)]
"""

import re
from collections.abc import Iterator

from backporter_executor.base.textfile import split_lines, view
from backporter_executor.git.search import grep
from backporter_executor.git.store import Store
from backporter_executor.syntax.c import heads
from backporter_executor.syntax.c.declarations import declared
from backporter_executor.syntax.c.language import CPP, C
from backporter_executor.syntax.lines import LINES
from backporter_executor.syntax.model import Statement, Symbol, short_name
from backporter_executor.syntax.path_kinds import kind_of
from backporter_executor.syntax.registry import language_of
from backporter_executor.syntax.scopes import block_of
from backporter_executor.syntax.source import MAX_SOURCE_BYTES, Source, parse

MAX_FILES = 40  # of those that mention a name, the likeliest are parsed

_DEFINING = r"\b(def|class|fn|func|function|interface|struct|enum|trait|const)\s+(\(.*\) )?"

_Definition = tuple[str, int, int]  # its kind, and its first and last line


def find_symbol(store: Store, tree: str, name: str) -> list[Symbol]:
    """The definitions of `name`, which may be qualified. Prototypes and tests come last."""
    found = []
    for source in sources_with(store, tree, _bare(name)):
        spans = sorted(dict.fromkeys(definitions(source, name)), key=lambda span: span[1:])
        found += [_symbol(source, name, span) for span in spans]
    return sorted(found, key=lambda s: (kind_of(s.path) != "code", s.kind == "prototype", s.path))


def enclosing_function(path: str, data: bytes, line: int) -> Symbol | None:
    if len(data) > MAX_SOURCE_BYTES:
        return None
    source = parse(path, data).excerpt_at_line(line)
    function = source.function_at(line)
    if function is None:
        return None
    return _symbol(source, function.name, ("function", function.start_line, function.end_line))


def sources_with(store: Store, tree: str, name: str) -> Iterator[Source]:
    """Source files that mention `name`, first those that seem to define it."""
    if not re.fullmatch(r"[$@]*\w+[?!]?", name):
        return
    word = re.escape(name)
    defines = re.compile(rf"^[\w#][^=(]*\b{word}\b|^{word}\b|{_DEFINING}{word}\b|^}}")
    ranks: dict[str, tuple[bool, bool, bool]] = {}
    for hit in grep(store, tree, [name], whole_words=True)[0]:
        if language_of(hit.path) is not LINES:
            is_test, is_header = kind_of(hit.path) != "code", ".h" in hit.path[-6:]
            rank = not defines.search(hit.text), is_test, not is_header
            ranks[hit.path] = min(rank, ranks.get(hit.path, rank))
    for path in sorted(ranks, key=ranks.__getitem__)[:MAX_FILES]:
        if (entry := store.entry(tree, path)) and store.size(entry.oid) <= MAX_SOURCE_BYTES:
            yield parse(path, store.read(entry.oid)).excerpt_mentioning(name)


def definitions(source: Source, name: str) -> Iterator[_Definition]:
    """What `source` defines as `name`, apart from what is local to a function."""
    inside: set[int] = set()
    for function in source.functions:
        inside.update(function.statements)
        if _is_called(function.name, name):
            yield "function", function.start_line, function.end_line
    bare = _bare(name)
    for index, statement in enumerate(source.statements):
        if bare in statement.words and (index not in inside or statement.words[0] == "#"):
            if source.language in (C, CPP):
                yield from _c_definition(source, index, bare)
            else:
                yield from _declared(source.statements, index, bare)


def _bare(name: str) -> str:
    return re.split(r"::|\.", name.strip())[-1]


def _is_called(function: str, name: str) -> bool:
    if function.endswith(")"):  # a macro makes it
        return name == short_name(function)
    return function == name or function.endswith((f"::{name}", f".{name}"))


def _declared(statements: list[Statement], index: int, name: str) -> Iterator[_Definition]:
    statement = statements[index]
    for each in statement.declares:
        if each.name == name and each.kind != "import" and each.reach != "inner":
            last = statements[_with_closing(statements, index)]
            is_class = each.kind == "type" and "class" in statement.words
            kind = "prototype" if each.kind in ("function", "method") else each.kind
            yield "class" if is_class else kind, statement.line, last.end_line


def _with_closing(statements: list[Statement], head: int) -> int:
    """The last statement of a definition, which may be one such as `} name;`."""
    after = block_of(statements, head).stop
    is_closed = statements[head].words[-1] == "{" and after < len(statements)
    return after if is_closed and statements[after].words[0] == "}" else after - 1


def _c_definition(source: Source, index: int, name: str) -> Iterator[_Definition]:
    statements = source.statements
    statement = statements[index]
    words = statement.words
    head = statements[statement.parent].words if statement.parent >= 0 else ()
    if words[0] != "#" and heads.is_table(head[:-1]):
        if "enum" in head and words[0] == name:
            yield "enumerator", statement.line, statement.end_line
    elif (kind := declared(source.language.name, words).get(name, "")) not in ("", "parameter"):
        first = _head_before(statements, index) if words[0] == "}" else index
        last = _with_closing(statements, index)
        if words[0] == "}" and statements[first].words[0] != "typedef":
            kind = "variable"
        is_member = kind == "variable" and bool(head) and head[0] not in ("extern", "namespace")
        kind = "field" if is_member else "prototype" if kind == "function" else kind
        yield kind, statements[first].line, statements[last].end_line


def _head_before(statements: list[Statement], end: int) -> int:
    """The head of the struct, enum or table that `} name;` ends."""
    depth = statements[end].depth
    return next((i for i in reversed(range(end)) if statements[i].depth <= depth), end)


def _symbol(source: Source, name: str, definition: _Definition) -> Symbol:
    kind, start, end = definition
    text = view(split_lines(source.data)[start - 1 : end])
    return Symbol(source.path, start, end, kind, text, name)
