"""Random programs with random fixes: no damaged backport is equivalent, and layout never matters.

A program is a list of nodes. A node is `(text, side, children)`, where `side` says which of the
versions hold it, and `children` is None unless it heads a block.
"""

import itertools
import random
from dataclasses import dataclass

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

OLD, NEW = {"shared", "removed", "upstream"}, {"shared", "added", "upstream"}
STABLE, RESULT = {"shared", "removed", "stable"}, {"shared", "added", "stable"}
LANGUAGES = pytest.mark.parametrize("path", ["a.c", "a.py"])
SEEDS = st.integers(0, 10**9)


@dataclass
class Node:
    text: str
    side: str = "shared"
    children: list | None = None


class Program:
    """Two functions, with a fix that adds a check and changes a statement in each."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.numbers = itertools.count(10)
        self.functions = [self.block(2) for _ in range(2)]
        self.hunks = []
        for body in self.functions:
            check = Node(f"if a > {next(self.numbers)}", "added", [Node("return 1", "added")])
            self.put([check], self.random.choice(list(self.blocks(body))))
            change = [self.statement("removed"), self.statement("added")]
            self.put(change, self.random.choice(list(self.blocks(body))))
            # The trees have drifted apart, but not right beside the fix.
            body += [self.statement(), self.statement("upstream"), self.statement()]
            body[:0] = [self.statement(), self.statement("stable"), self.statement()]

    def statement(self, side="shared"):
        target, source = self.random.choices("abc", k=2)
        if side in ("upstream", "stable"):  # or one might be the other, moved and reworded
            target = f"only_{side}"
        # Some statements repeat, as in real code.
        is_common = side == "shared" and self.random.random() < 0.3
        return Node(
            "a = a + 1" if is_common else f"{target} = {source} + {next(self.numbers)}", side
        )

    def block(self, depth):
        nodes = [self.statement() for _ in range(self.random.randint(1, 3))]
        for _ in range(self.random.randint(0, 2) if depth else 0):
            head = f"{self.random.choice(['if', 'while'])} b < {next(self.numbers)}"
            nodes.insert(
                self.random.randint(0, len(nodes)), Node(head, children=self.block(depth - 1))
            )
        return nodes

    def blocks(self, nodes):
        yield nodes
        for node in nodes:
            if node.children and node.side == "shared":
                yield from self.blocks(node.children)

    def put(self, nodes, block):
        at = self.random.randint(0, len(block))
        block[at:at] = nodes
        self.hunks.append((nodes, block))

    def text(self, path, sides, layout=None):
        write = python_lines if path.endswith(".py") else c_lines
        layout = layout or random.Random(0)
        indent = layout.choice(["\t", "  ", "    "])
        lines = []
        for number, body in enumerate(self.functions):
            if path.endswith(".py"):
                lines += [f"def f{number}(a, b, c):", *write(body, sides, layout, indent, 1)]
            else:
                head = f"int f{number}(int a, int b, int c) {{"
                lines += [head, *write(body, sides, layout, indent, 1), "}"]
        return layout.choice(["\n", "\r\n"]).join([*lines, ""])

    def versions(self, path):
        return [self.text(path, sides) for sides in (OLD, NEW, STABLE)]


def c_lines(nodes, sides, layout, indent, depth):
    for node in (node for node in nodes if node.side in sides):
        space = layout.choice([" ", "  ", "\n", " /* note */ "])
        if node.children is None:
            yield f"{indent * depth}{node.text.replace(' ', space)};"
            continue
        keyword, condition = node.text.split(" ", 1)
        is_single = sum(child.side in sides for child in node.children) == 1
        braces = ("", "") if is_single and layout.random() < 0.5 else "{}"
        yield f"{indent * depth}{keyword}{space}({condition}){space}{braces[0]}"
        yield from c_lines(node.children, sides, layout, indent, depth + 1)
        yield f"{indent * depth}{braces[1]}"


def python_lines(nodes, sides, layout, indent, depth):
    for node in (node for node in nodes if node.side in sides):
        lead, value = node.text.split("= " if " = " in node.text else " ", 1)
        value = layout.choice(["{}", "({})", "(\n{}  # note\n)"]).format(value)
        text = f"{lead}= {value}" if " = " in node.text else f"{lead} {value}"
        yield f"{indent * depth}{text}{':' if node.children else ''}"
        yield from python_lines(node.children or (), sides, layout, indent, depth + 1)


def drop_a_hunk(program, nodes, block):
    for node in nodes:
        node.side = "shared" if node.side == "removed" else "nowhere"


def move_across_a_statement(program, nodes, block):
    shown = [node for node in block if node.side in RESULT]
    here = next(i for i, node in enumerate(shown) if node is nodes[-1])
    other = program.random.choice([i for i in (here - 1, here + 1) if 0 <= i < len(shown)])
    shown[here], shown[other] = shown[other], shown[here]
    block[:] = shown


def move_to_another_block(program, nodes, block):
    others = [b for body in program.functions for b in program.blocks(body) if b is not block]
    block[:] = [node for node in block if node is not nodes[-1]]
    target = program.random.choice(others)
    target.insert(program.random.randint(0, len(target)), nodes[-1])


def flip_a_condition(program, nodes, block):
    assume(nodes[-1].children)
    nodes[-1].text = nodes[-1].text.replace(">", program.random.choice(["<", "<=", ">="]))


def change_a_constant(program, nodes, block):
    program.random.choice([node for node in block if node.side in RESULT]).text += "0"


@LANGUAGES
@settings(max_examples=60)
@given(SEEDS)
def test_layout_alone_does_not_lower_it(judge, path, seed):
    program, layout = Program(seed), random.Random(seed)
    versions = [program.text(path, sides, layout) for sides in (OLD, NEW, STABLE, RESULT)]
    assert judge.findings(*versions, path=path) == []


@LANGUAGES
@pytest.mark.parametrize(
    "damage",
    [
        drop_a_hunk,
        move_across_a_statement,
        move_to_another_block,
        flip_a_condition,
        change_a_constant,
    ],
)
@settings(max_examples=30)
@given(SEEDS)
def test_a_damaged_backport_is_never_equivalent_or_already_there(judge, path, damage, seed):
    program = Program(seed)
    old, new, stable = program.versions(path)
    nodes, block = program.random.choice(program.hunks)
    damage(program, nodes, block)
    result = program.text(path, RESULT)
    assert judge.codes(old, new, stable, result, path=path)
    if damage in (drop_a_hunk, move_to_another_block, flip_a_condition):
        assert not judge.is_present(old, new, result, path=path)
