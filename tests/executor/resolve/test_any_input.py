"""Whatever the files hold, carrying ends in a result or a conflict, and loses no edit."""

import random

import pytest

from backporter_executor.syntax.source import parse

ROUNDS = 25
LINES = {
    "x.c": [
        *("int f@(int a)", "{", "}", "} else {", "if (a > @)", "if (b@) {", "  g@(a, b);", "};"),
        *("\treturn h@(a,", "  b);", "#ifdef A@", "#else", "#endif", "#define M@ \\", "case @:"),
        *("/* note @ */", "/*", " * more @", " */", "// é", "", "enum e@ {", "  E@,", 'p("{");'),
    ],
    "x.py": [
        *("def f@(a):", "class C@:", "    if a > @:", "        g@(a,", "  b)", "    return @", ""),
        *("    else:", "import m@", '    """Text @."""', '"""', "# note @", "@wrap", "x@ = {}"),
    ],
    "Makefile": ["all@: x \\", "\tcc @.c", "  item@ \\", "# note @", "", "A@ = {", "}", "endif"],
}


def versions(seed, path):
    chance = random.Random(seed)

    def lines(most):
        picked = chance.choices(LINES[path], k=chance.randint(0, most))
        return [line.replace("@", str(chance.randrange(99))) + "\n" for line in picked]

    def edited(text):
        text = list(text)
        for _ in range(chance.randint(1, 3)):
            at = chance.randint(0, len(text))
            text[at : at + chance.randint(0, 2)] = lines(2)
        return text

    old = lines(16)
    stable = [line.replace("  ", "\t") if seed % 2 else line for line in edited(old)]
    return ["".join(text) for text in (old, edited(old), stable)]


@pytest.mark.parametrize("path", LINES)
def test_broken_sources_end_in_a_result_or_whole_regions(either, path):
    for seed in range(ROUNDS):
        old, new, stable = versions(seed, path)
        if old != new:
            carried = either.file(old, new, stable, path)
            assert not carried.conflicts or either.regions(carried, path), seed


def test_where_only_comments_and_layout_differ_the_code_is_upstreams(commit):
    def code(text):
        return [token.text for token in parse("x.c", text.encode()).tokens]

    settled = 0
    for seed in range(4 * ROUNDS):
        old, new, _ = versions(seed, "x.c")
        stable = old.replace("note", "remark").replace("  ", "\t").replace(", ", ",")
        carried = commit.file(old, new, stable)
        if carried.used_rules and not carried.conflicts and code(stable) == code(old):
            assert code(commit.text(carried)) == code(new), seed
            settled += 1
    assert settled > ROUNDS // 2
