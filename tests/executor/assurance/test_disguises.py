import pytest

from backporter_executor.assurance.compare import compare
from backporter_executor.fixes.model import Change
from backporter_executor.git.objects import FILE, Entry
from support.fixes import FIXED, FLAWED

C = ("a.c", FLAWED, FIXED)
PYTHON = ("a.py", "def check(n):\n    return n\n", "def check(n):\n    return min(n, 64)\n")


def codes(store, path, *versions):
    old, new, before, after = (Entry(FILE, store.write_blob(text.encode())) for text in versions)
    trees = (store.edit(store.empty_tree, {path: entry}) for entry in (before, after))
    return [each.code for each in compare(store, [Change(path, path, path, old, new)], *trees)]


@pytest.mark.parametrize(
    ("fix", "prefix"),
    [
        (C, "/* x *\\\n/ int hidden; /* */\n"),
        (C, "// x\rint hidden;\n"),
        (C, "// x \\ \n"),
        (C, "// x ??/\n"),
        (PYTHON, "#!/usr/bin/python3\n# coding: utf-7\n"),
        (PYTHON, "# x\rhidden = 1\n"),
    ],
)
def test_a_comment_that_hides_code_is_an_edit(store, fix, prefix):
    path, old, new = fix
    assert "EXTRA_EDIT" in codes(store, path, old, new, old, prefix + new)
    assert codes(store, path, old, new, prefix + old, prefix + new) == []


def test_a_python_function_that_is_defined_again_is_not_fixed(store):
    path, old, new = PYTHON
    again = "\n\ndef check(n):\n    return int(n)\n"
    assert "UNFIXED_COPY" in codes(store, path, old, new, old + again, new + again)
    assert codes(store, path, old + again, new + again, old + again, new + again) == []
