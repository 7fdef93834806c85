"""The manual's links lead somewhere, and its command lines are ones that the parsers take."""

import itertools
import re
import shlex
from pathlib import Path

import pytest

from backporter import cli
from backporter_executor import cli as executor_cli

ROOT = Path(__file__).resolve().parent.parent
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("containers/**/*.md")]
PARSERS = {"backporter": cli.build_parser, "backporter-executor": executor_cli.build_parser}


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    prose = re.sub(r"(?s)```.*?```", "", page.read_text())
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield f"{name}#{anchor}"


def command_lines():
    blocks = (b for page in PAGES for b in re.findall(r"(?s)```sh\n(.*?)```", page.read_text()))
    lines = (line.strip() for block in blocks for line in block.replace("\\\n", " ").split("\n"))
    examples = [command.example for command in cli.COMMANDS.values()]
    return sorted({*examples, *(line for line in lines if line.partition(" ")[0] in PARSERS)})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    assert list(broken_links(page)) == []


def test_a_broken_link_is_seen(tmp_path):
    (tmp_path / "a.md").write_text("# The title\n[a](#the-title) [b](#other) [c](b.md)")
    assert list(broken_links(tmp_path / "a.md")) == ["#other", "b.md#"]


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []


@pytest.mark.parametrize("line", command_lines())
def test_a_documented_command_line_parses(line):
    words = shlex.split(line, comments=True)
    program, *words = itertools.takewhile(lambda word: word[0] not in "&|>", words)
    assert PARSERS[program]().parse_args(words)
