"""Settings of a build, or of a whole file, that change what a statement means."""

from typing import NamedTuple


class Setting(NamedTuple):
    suffixes: tuple[str, ...]  # of the source files that it governs
    home: str  # its file, in the source file's folder or above; empty for the source file itself
    line: bytes  # a pattern
    needed_by: str  # a pattern for a statement, with spaces between its words
    effect: str
    is_harm_if_set: bool = True  # or else it is one if only upstream has it


SETTINGS = (
    Setting(
        (".rs",),
        "lib.rs",
        rb"#!\[no_std\]",
        r"\bstd ::|\b(vec|format) !|\b(Vec|String|Box) ::",
        "there is no standard library",
    ),
    Setting(
        (".rs",), "Cargo.toml", rb'panic *= *"abort"', "catch_unwind", "no panic can be caught"
    ),
    Setting(
        (".ts", ".tsx"),
        "tsconfig.json",
        rb'(?i)"target" *: *"es[35]"',
        r"\b(e|err|error) instanceof|instanceof \w+Error\b",
        "an error is no instance of its own class",
    ),
    Setting(
        (".rb",),
        "",
        rb"(?i)#.*coding: *(binary|ascii-8bit)",
        r"\\x[89A-Fa-f]",
        "a literal is text, and not bytes",
        is_harm_if_set=False,
    ),
)
