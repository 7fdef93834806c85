"""The tokens, statements and functions of Python, from its grammar.

    x = f(
        a,
        'b',
    )

reads as `x = f(a, "b")`: quotes, wrapping and the last comma are only layout.
"""

import re
from collections.abc import Iterator

from tree_sitter import Node

from backporter_executor.syntax.grammars import syntax_tree
from backporter_executor.syntax.model import (
    Declaration,
    Function,
    Outline,
    Statement,
    StatementKind,
    Token,
    TokenKind,
)
from backporter_executor.syntax.python.bindings import DECLARATIONS
from backporter_executor.syntax.roles import kind_by_words

_KINDS: dict[str, TokenKind] = {
    "comment": "comment",
    "string": "string",
    "integer": "number",
    "float": "number",
}
_STATEMENT_KINDS: dict[str, StatementKind] = {
    "function_definition": "function",
    "class_definition": "type",
    "decorator": "attribute",
    "raise_statement": "exit",
    "except_clause": "handler",
    **dict.fromkeys(("import_statement", "import_from_statement"), "import"),
}
# Where brackets around a whole expression, or a last comma, can only be a matter of layout.
_TAKE_ANY_EXPRESSION = frozenset(
    {"assignment", "augmented_assignment", "return_statement", "assert_statement"}
    | {"if_statement", "elif_clause", "while_statement", "keyword_argument", "argument_list"}
)
_TAKE_LAST_COMMA = frozenset(
    {"argument_list", "parameters", "list", "set", "dictionary", "import_from_statement"}
)
_SINGLE_QUOTED = re.compile(r"""([A-Za-z]*)'([^'"]*)'""")
_OLD_MEMBER = re.compile(rb"\.async\b")


class PythonFile:
    def __init__(self, data: bytes) -> None:
        self._text = data.decode("latin-1")
        # Before Python 3.7, `asyncio.async` was a name. The words still come from the true text.
        data = _OLD_MEMBER.sub(b".asyn_", data)
        self._root = syntax_tree("tree_sitter_python:language", data).root_node
        self._statements: list[Statement] = []
        self._functions: list[Function] = []
        self._declares: list[Declaration] = []  # of the statement being read

    def tokens(self) -> list[Token]:
        tokens, stack = [], [self._root]
        while stack:
            node = stack.pop()
            kind = "comment" if _is_docstring(node) else _KINDS.get(node.type)
            if node.child_count and not kind:
                stack += reversed(node.children)
            elif (text := self._source(node)).strip("\\ \t\r\n"):
                kind = kind or ("name" if text.isidentifier() else "operator")
                tokens.append(Token(text, kind, node.start_point[0] + 1, node.start_byte))
        return tokens

    def outline(self) -> Outline | None:
        """None if the file is no Python."""
        if self._root.has_error:
            return None
        try:
            self._read_block(self._root, -1, "")
        except (IndentationError, RecursionError):
            return None
        return Outline(self._statements, sorted(self._functions, key=lambda f: f.statements.start))

    def _source(self, node: Node) -> str:
        return self._text[node.start_byte : node.end_byte]

    def _read_block(self, block: Node, parent: int, prefix: str) -> None:
        nodes = [node for node in block.named_children if not node.is_extra]
        # The grammar forgives uneven indentation, and Python does not.
        leads = (self._text[n.start_byte - n.start_point[1] : n.start_byte] for n in nodes)
        if len({lead for lead in leads if not lead.strip(" \t")}) > 1:
            raise IndentationError
        for node in nodes:
            if not _is_docstring(node):
                self._read_statement(node, parent, prefix)

    def _read_statement(self, node: Node, parent: int, prefix: str) -> None:
        start = len(self._statements)
        *decorators, definition = _decorated(node)
        for decorator in decorators:
            self._add(decorator, decorator.children, parent)
        children = _significant(definition) or [definition]
        body = next((i for i, child in enumerate(children) if child.type == "block"), len(children))
        head = self._add(definition, children[:body], parent)
        name = definition.child_by_field_name("name") if body < len(children) else None
        inner_prefix = f"{prefix}{self._source(name)}." if name else prefix
        for child in children[body:]:
            if child.type == "block":
                self._read_block(child, head, inner_prefix)
            else:
                self._read_statement(child, parent, prefix)
        if definition.type == "function_definition":
            lines = node.start_point[0] + 1, self._statements[-1].end_line
            span = range(start, len(self._statements))
            self._functions.append(Function(inner_prefix[:-1], *lines, span))

    def _add(self, node: Node, parts: list[Node], parent: int) -> int:
        self._declares = DECLARATIONS.of(node)
        words = tuple(self._words(node, parts))
        declares = tuple(self._declares)
        depth = self._statements[parent].depth + 1 if parent >= 0 else 0
        lines = node.start_point[0] + 1, parts[-1].end_point[0] + 1
        kind = _STATEMENT_KINDS.get(node.type) or kind_by_words(words or ("",))
        self._statements.append(Statement(words, *lines, depth, parent, (), kind, declares))
        return len(self._statements) - 1

    def _words(self, statement: Node, parts: list[Node]) -> Iterator[str]:
        stack = _without_layout(statement, parts)[::-1]
        while stack:
            node = stack.pop()
            if node.type == "string":
                text = self._source(node).replace("\r\n", "\n")
                plain = _SINGLE_QUOTED.fullmatch(text)
                yield f'{plain[1]}"{plain[2]}"' if plain else text
            elif node.child_count:
                self._declares += DECLARATIONS.of(node)
                stack += _without_layout(node, _significant(node))[::-1]
            elif not node.is_extra:
                yield self._source(node)


def _significant(node: Node) -> list[Node]:
    return [child for child in node.children if not child.is_extra]


def _decorated(node: Node) -> list[Node]:
    return _significant(node) if node.type == "decorated_definition" else [node]


def _is_docstring(node: Node) -> bool:
    if node.type != "expression_statement" or node.child_count != 1:
        return False
    string = node.children[0]
    return string.type == "string" and all(c.type != "interpolation" for c in string.children)


def _without_layout(node: Node, children: list[Node]) -> list[Node]:
    """`children` less the commas and brackets that a formatter adds when it wraps a line."""
    if len(children) > 2 and children[-2].type == "," and children[-1].type in ")]}":
        # In `(a,)`, which has four children, the comma makes the tuple and so it stays.
        is_long_tuple = node.type == "tuple" and len(children) > 4
        if node.type in _TAKE_LAST_COMMA or is_long_tuple:
            children = [*children[:-2], children[-1]]
    if node.type == "import_from_statement":
        return [child for child in children if child.type not in ("(", ")")]
    if node.type in _TAKE_ANY_EXPRESSION:
        return [
            _significant(child)[1] if child.type == "parenthesized_expression" else child
            for child in children
        ]
    return children
