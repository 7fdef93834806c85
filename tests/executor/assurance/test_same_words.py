"""The same backport gets the same findings in every process."""

import os
import subprocess
import sys

PROGRAM = """
import sys
from pathlib import Path
from backporter_executor.assurance.compare import compare
from backporter_executor.fixes.model import Change
from backporter_executor.git.objects import FILE, Entry
from backporter_executor.git.store import Store

store = Store.create(Path(sys.argv[1]), [])
text = "char first[%d], second[%d];\\nvoid put(int n) {\\n%s memcpy(first, second, n);\\n}\\n"
texts = (text % (size, size, x) for size in (64, 32) for x in ("", "if (n > 64) return;"))
old, new, *ours = (Entry(FILE, store.write_blob(each.encode())) for each in texts)
trees = (store.edit(store.empty_tree, {"a.c": each}) for each in ours)
print(compare(store, [Change("a.c", "a.c", "a.c", old, new)], *trees))
store.close()
"""


def test_the_order_of_a_set_changes_no_finding(tmp_path):
    def findings(seed):
        command = sys.executable, "-c", PROGRAM, tmp_path / seed
        return subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed})

    (found,) = set(map(findings, "134"))
    assert b"DECLARED_OTHERWISE" in found
