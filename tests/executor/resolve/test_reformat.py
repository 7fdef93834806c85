"""One program is printed in two styles. A fix made in one must come out as printed in the other."""

import random
import re
from dataclasses import dataclass, replace
from itertools import count, permutations

import pytest

from backporter_executor.syntax.source import parse
from support.carrying import rules_of


@dataclass(frozen=True)
class Style:
    step: int
    tabs: bool = False
    brace: int | None = None  # how far under its head a `{` stands; None when on the head's line
    keyword: str = " "
    call: str = ""
    wraps: bool = False
    always_braces: bool = True

    def indent(self, width):
        return "\t" * (width // 8) + " " * (width % 8) if self.tabs else " " * width

    def block(self, statements, width):
        for statement in statements:
            if isinstance(statement, str):
                yield from self.simple(statement, width)
            else:
                yield from self.compound(*statement, width)

    def simple(self, text, width):
        text = text.replace("(", self.call + "(")
        first, comma, rest = text.partition(", ")
        if self.wraps and comma:
            yield f"{self.indent(width)}{first},"
            yield self.indent(width + text.index("(") + 1) + rest
        else:
            yield self.indent(width) + text

    def compound(self, head, body, width):
        head = self.indent(width) + head.replace(" (", self.keyword + "(")
        if not self.always_braces and len(body) == 1 and isinstance(body[0], str):
            yield head
            yield from self.block(body, width + self.step)
            return
        width += self.brace or 0
        yield from [head + " {"] if self.brace is None else [head, self.indent(width) + "{"]
        yield from self.block(body, width + self.step)
        yield self.indent(width) + "}"

    def file(self, functions):
        return "\n".join(
            "\n".join([f"int f{n}{self.call}(int len)", "{", *self.block(body, self.step), "}\n"])
            for n, body in enumerate(functions)
        )


SEEDS = 2
STYLES = {
    "tabs": Style(8, tabs=True),
    "four": Style(4),
    "tight": Style(2, keyword=""),
    "allman": Style(4, brace=0),
    "gnu": Style(2, tabs=True, brace=2, call=" "),
}


class Program:
    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), count()
        self.old = [[*self.block(2), self.compound(1), "return 0;"] for _ in range(3)]
        self.new = [self.old[0], self.fixed(self.old[1]), self.old[2]]

    def simple(self):
        n = next(self.numbers)
        return self.random.choice([f"step{n}(buf{n}, len);", f"total{n} = size{n}(buf{n});"])

    def compound(self, depth):
        n = next(self.numbers)
        return f"{self.random.choice(['if', 'while'])} (len > limit{n})", self.block(depth - 1)

    def block(self, depth):
        size = self.random.randint(1, 3)
        nests = (depth > 0 and self.random.random() < 0.5 for _ in range(size))
        return [self.compound(depth) if nest else self.simple() for nest in nests]

    def fixed(self, block):
        n = self.random.randrange(len(block))
        before, here, after = block[:n], block[n], block[n + 1 :]
        if not isinstance(here, str) and self.random.random() < 0.6:
            return [*before, (here[0], self.fixed(here[1])), *after]
        guard = "if (len > most)", ["report(len, most);", "return 1;"]
        if isinstance(here, str):
            changed = here.replace(";", " + 1;")
        else:
            changed = here[0].replace(")", " && len < most)"), here[1]
        options = [[guard, here], [here, "wipe(len, most);"], [changed], [("if (len)", [here])]]
        return [*before, *self.random.choice(options + [[]] * (len(block) > 1)), *after]


@pytest.mark.parametrize(("theirs", "ours"), list(permutations(STYLES, 2)))
def test_the_fix_comes_out_in_the_stable_style(either, theirs, ours):
    for seed in range(SEEDS):
        program = Program(f"{theirs} {ours} {seed}")
        upstream, stable = STYLES[theirs], STYLES[ours]
        versions = upstream.file(program.old), upstream.file(program.new), stable.file(program.old)
        carried, wanted = either.file(*versions), stable.file(program.new)
        assert meaning(either.text(carried)) == meaning(wanted), seed
        assert either.text(carried) == wanted or not carried.used_rules, seed


def meaning(text):
    return [(each.words, each.depth) for each in parse("x.c", text.encode()).statements]


@pytest.mark.parametrize("habit", [{"wraps": True}, {"always_braces": False}], ids=str)
@pytest.mark.parametrize("is_upstreams", [False, True])
def test_wrapped_lines_and_optional_braces_keep_the_meaning(either, habit, is_upstreams):
    plain, other = STYLES["four"], replace(STYLES["allman"], **habit)
    upstream, stable = (other, plain) if is_upstreams else (plain, other)
    for seed in range(5 * SEEDS):
        program = Program(seed)
        versions = upstream.file(program.old), upstream.file(program.new), stable.file(program.old)
        assert meaning(either.text(either.file(*versions))) == meaning(stable.file(program.new)), (
            seed
        )


def test_a_wrapped_statement_keeps_its_wrapping(either):
    old = "void f(void)\n{\n  start(job);\n  copy(target, source, length);\n  finish(job);\n}\n"
    stable = old.replace("  ", "\t").replace("target, ", "target,\n\t     ")
    carried = either.file(old, old.replace("length", "length - 1"), stable)
    assert either.text(carried) == stable.replace("length", "length - 1")
    assert rules_of(carried) == {"reformat"}


def test_added_comments_move_with_their_code(either):
    old = "void f(void)\n{\n    start(job); // ours\n    copy(target, source);\n}\n"
    added = "    /*\n     * It may be empty.\n     */\n    if (!source)\n        return;\n"
    new = old.replace("    copy", added + "    copy")
    carried = either.file(old, new, old.replace("    ", "\t"))
    assert either.text(carried) == new.replace("    ", "\t")


def test_python_takes_the_stable_indentation_and_keeps_its_quotes(either):
    old = 'def f(url):\n    if url:\n        host = parse(url, "host")\n        send(host, "x")\n'
    new = old.replace('        send(host, "x")', '        if host:\n            send(host, "x")')

    def restyled(text):
        return text.replace("    ", "\t").replace('"', "'")

    carried = either.file(old, new, restyled(old), "x.py")
    assert either.text(carried, "x.py") == restyled(new)


def test_a_file_with_no_grammar_takes_the_stable_indentation(either):
    old = "run() {\n    prepare the input\n    process the input\n    remove the input\n}\n"
    new = old.replace(
        "    process", "    if test -L input; then\n        exit 1\n    fi\n    process"
    )
    carried = either.file(old, new, old.replace("    ", "\t"), "x.sh")
    assert either.text(carried, "x.sh") == new.replace("    ", "\t")


def test_an_insertion_after_a_body_stays_outside_the_braces_that_only_stable_has(either):
    head = "void f(char *name)\n{\n  start(name);\n  if (is_full(name))"
    tail = "\n  open_file(target, 0);\n  finish(name);\n}\n"
    old = head + "\n    target = name;\n  else\n    target = base(name);\n" + tail
    stable = head + " {\n    target = name;\n  } else {\n    target = base(name);\n  }\n" + tail
    fix = "\n  open_file", "\n  strip_dots(target);\n\n  open_file"
    assert either.text(either.file(old, old.replace(*fix), stable)) == stable.replace(*fix)


BRACED = """\
int f(char *name, int size)
{
  start(name, size);
  if (size < least(name)) {
    size = least(name);
  }
  while (is_busy(name, size)) {
    if (!wait_for(name)) {
      break;
    }
  }
  return finish(name, size);
}
"""
UNBRACED = re.sub(r" \{\n| +\}\n", lambda found: "\n" * ("{" in found[0]), BRACED)


def test_edits_that_only_upstreams_braces_keep_apart(either):
    fixed = [text.replace("least(name)", "least(name) + 1") for text in (BRACED, UNBRACED)]
    assert either.text(either.file(BRACED, fixed[0], UNBRACED)) == fixed[1]


def test_removed_code_with_optional_braces_inside_optional_braces(either):
    fixed = [re.sub(r"(?s)  while.*(?=  return)", "", text) for text in (BRACED, UNBRACED)]
    assert either.text(either.file(BRACED, fixed[0], UNBRACED)) == fixed[1]


def test_a_new_else_after_a_body_with_no_braces_starts_a_line(either):
    new = BRACED.replace("  }\n  while", "  } else {\n    size--;\n  }\n  while")
    text = either.text(either.file(BRACED, new, UNBRACED))
    assert meaning(text) == meaning(new)
    assert not re.search("; *else", text)


def test_split_strings_and_bracketed_returns_are_layout(either):
    text = "int f(int n)\n{{\n  start(n, 1);\n  warn(n, {});\n  return {};\n}}\n".format
    old, stable = text('"too " "long"', "n + 1"), text('"too long"', "(n + 1)")
    new = text('"too " "long"', "n").replace("  warn(n,", "  fail(n,")
    assert either.text(either.file(old, new, stable)) == text('"too long"', "n").replace(
        "warn", "fail"
    )


def test_brackets_that_the_fix_itself_removes_are_removed(commit):
    old = "int f(int n)\n{\n  start(n, 1);\n  finish(n, 2);\n  return (n);\n}\n"
    new = old.replace("(n);", "n;")
    assert commit.text(commit.file(old, new, old.replace("  ", "\t"))) == new.replace("  ", "\t")
