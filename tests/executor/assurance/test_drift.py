"""Ordinary drift that makes a faithful backport wrong, each case beside a harmless twin.

The cases are in drift/. One starts with `== its name: CODE words of the finding`, and each of its
files with `-- path`. The first column of a line says which trees have it:

    space  all                      u  upstream and the harmless twin     U  upstream alone
    +      the fix adds it          s  the stable tree that is wrong      h  the harmless twin
    -      the fix removes it       S  both stable trees
"""

import re
from pathlib import Path

import pytest

from backporter_executor.assurance.compare import compare

UPSTREAM, WRONG, HARMLESS = "uU", "sS", "uhS"
CASES = {
    f"{path.stem}: {name}": (expected, text)
    for path in sorted(Path(__file__).with_name("drift").iterdir())
    for name, expected, text in re.findall(
        r"(?ms)^== (.*?): (.*?)$(.*?)(?=^==|\Z)", path.read_text()
    )
}


def version(text, marks):
    files = {
        path: "".join(f"{line[2:]}\n" for line in lines.splitlines() if line[:1] in f" {marks}")
        for path, lines in re.findall(r"(?ms)^-- (\S+)\n(.*?)(?=^-- |\Z)", text)
    }
    return {path: content for path, content in files.items() if content.strip()}


def saved_on_windows(files):
    return {path: "\ufeff" + content.replace("\n", "\r\n") for path, content in files.items()}


def findings(judge, text, tree, save=dict):
    versions = (version(text, marks + fix) for marks in (UPSTREAM, tree) for fix in "-+")
    old, new, before, after = map(save, versions)
    trees = map(judge.tree, (before, after, old))
    found = compare(judge.store, judge.changes(old, new), *trees)
    return [f"{each.code} {each.message}" for each in found if each.about_code]


@pytest.mark.parametrize("name", CASES)
def test_drift(judge, name):
    expected, text = CASES[name]
    code, _, reason = expected.partition(" ")
    found = findings(judge, text, WRONG)
    unspaced = (each.replace(" ", "") for each in found if each.startswith(code))
    assert any(reason.replace(" ", "") in each for each in unspaced), found
    assert findings(judge, text, HARMLESS) == []
    assert findings(judge, text, WRONG, saved_on_windows) == found
