"""What one statement of C or C++ declares.

    static char *name, buf[8];    name and buf, variables
    #define MIN(a, b) ...         MIN, a macro, with its parameters

The grammar is given one statement at a time, so a macro that breaks its syntax spoils no other.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from tree_sitter import Node

from backporter_executor.syntax.c import heads
from backporter_executor.syntax.c.tokens import NAMES_IN_C, is_name
from backporter_executor.syntax.grammars import syntax_tree, text_of

_GRAMMARS = {"C": "tree_sitter_c:language", "C++": "tree_sitter_cpp:language"}
_KINDS = {
    "declaration": "variable",
    "function_definition": "variable",
    "for_range_loop": "variable",
    "parameter_declaration": "parameter",
    "optional_parameter_declaration": "parameter",
    "field_declaration": "field",
    "type_definition": "type",
}
_NAMED_KINDS = {
    "struct_specifier": "struct",
    "union_specifier": "union",
    "enum_specifier": "enum",
    "class_specifier": "class",
    "enumerator": "enumerator",
}
_CPP_ONLY = frozenset({"::", "class", "template", "using", "auto", "catch"})
_AFTER_A_VARIABLE = frozenset("=;,)[")
_BEFORE_A_TYPE = _CPP_ONLY | {
    "static",
    "extern",
    "inline",
    "const",
    "volatile",
    "virtual",
    "friend",
}
_BEFORE_A_TYPE |= {"struct", "union", "enum", "constexpr", "typename", "typedef"}
_MAX_WORDS = 400  # declarations come first, and a broken parse is slow on more


@lru_cache(maxsize=4096)
def declared(language: str, words: tuple[str, ...]) -> dict[str, str]:
    """Each name that `words` declare, with its kind."""
    if words[0] == "#":
        return _defined(language, words)
    if words[0] == "using" and words[2:3] == ("=",):
        return {words[1]: "type"}
    if words[0] == "}":
        return dict.fromkeys(declared(language, ("int", *words[1:])), "type")
    if words[-1] == "{" and words[1:2] == ("(",) and heads.function_name(words) == words[0]:
        words = ("int", *words)  # directives have parted the head from its type
    words = _without_trailing_macro(words)
    # In C, `template` or `class` may be a variable, as in `char *template = NULL;`.
    is_cpp = any(
        word in _CPP_ONLY and (word not in NAMES_IN_C or after not in _AFTER_A_VARIABLE)
        for word, after in pairwise((*words, ";"))
    )
    language = "C++" if is_cpp else language
    found = _parsed(language, words[:_MAX_WORDS])
    if not found or "ERROR" in found:
        found |= _parsed(language, _without_attributes(words[:_MAX_WORDS]))
    found.pop("ERROR", None)
    return found


def _defined(language: str, words: tuple[str, ...]) -> dict[str, str]:
    """A macro, with all that is local to it as its parameters."""
    if words[1:2] != ("define",) or len(words) < 3:
        return {}
    end = words.index(")") + 1 if words[3:4] == ("(",) and ")" in words else 3
    local = [word for word in words[3:end] if is_name(word)]
    statement: list[str] = []
    for before, word in pairwise(words[end - 1 :]):
        if "##" not in (before, word) and word not in ("#", "}"):
            statement.append(word)
        if word in (";", "{") and statement:
            local += declared(language, tuple(statement))
            statement = []
    return {**dict.fromkeys(local, "parameter"), words[2]: "macro"}


def _without_trailing_macro(words: tuple[str, ...]) -> tuple[str, ...]:
    """`int limit;` for `int limit VALUE(4);`, which would read as the prototype of VALUE."""
    at = words.index("(") if "(" in words and words[-2:] == (")", ";") else 0
    if at < 3 or not words[at - 1].isupper() or not all(map(_is_of_type, words[:at])):
        return words
    type_, name = words[at - 3 : at - 1]
    is_variable = is_name(name) and not (
        name.isupper() or type_.isupper() or type_ in _BEFORE_A_TYPE
    )
    return (*words[: at - 1], ";") if is_variable else words


def _is_of_type(word: str) -> bool:
    return word == "*" or (word.isidentifier() and word not in ("return", "else"))


def _without_attributes(words: tuple[str, ...]) -> tuple[str, ...]:
    """`words` less the likes of ZEXPORT or UNUSED_PARAM, and with a plain type for a macro's."""
    if words[0].isupper() or words[0].startswith("g_auto"):
        end = words.index(")") + 1 if words[1:2] == ("(",) and ")" in words else 0
        if end and end < len(words) and (words[end].isidentifier() or words[end] == "*"):
            words = ("int", *words[end:])
    function = heads.function_name(words)
    kept = [words[0]]
    for word, following in zip(words[1:], (*words[2:], ""), strict=False):
        is_attribute = word.isupper() and is_name(word) and word != function
        if not (is_attribute and kept[-1] != "=" and following != "("):
            kept.append(word)
    return tuple(kept)


def _parsed(language: str, words: tuple[str, ...]) -> dict[str, str]:
    ending = {"{": "};", ";": ""}.get(words[-1], ";")
    text = f"{' '.join(words)} {ending}"
    if words[0] in ("for", "if", "while", "switch"):
        text = f"void _() {{ {text} }}"
    root = syntax_tree(_GRAMMARS[language], text.encode("latin-1")).root_node
    allowed = NAMES_IN_C if language == "C" and not root.has_error else ()
    named = (each for each in _declarations(root) if is_name(each[0]) or each[0] in allowed)
    found = {name: kind for name, kind in named if name != "_"}
    return {**found, "ERROR": ""} if root.has_error else found


def _declarations(root: Node) -> Iterator[tuple[str, str]]:
    stack = [root]
    while stack:
        node = stack.pop()
        stack += node.named_children
        if kind := _KINDS.get(node.type):
            for declarator in node.children_by_field_name("declarator"):
                name, is_function = _innermost(declarator)
                yield name, "function" if is_function and kind == "variable" else kind
        elif kind := _NAMED_KINDS.get(node.type):
            tag = node.child_by_field_name("name")
            if tag and (kind == "enumerator" or node.child_by_field_name("body")):
                yield text_of(tag), kind


def _innermost(node: Node) -> tuple[str, bool]:
    """The name inside a declarator, and whether it is a function's."""
    is_function = False
    while node.named_child_count:
        if node.type != "qualified_identifier":
            is_function = node.type == "function_declarator"
        inner = node.child_by_field_name("declarator") or node.child_by_field_name("name")
        node = inner or node.named_children[-1]
    return text_of(node), is_function
