#!/usr/bin/env python3
"""Time `carry` and `compare` on a conflict in a C file, and in files ten times as long.

The stable file is reformatted throughout, so that the rules do all of their work. The figures are
CPU seconds, Git's included. Exits 1 if ten times the length takes over twenty times as long.
"""

import argparse
import contextlib
import os
import sys
import tempfile
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

from backporter_executor.assurance.compare import compare
from backporter_executor.fixes.model import Fix, Layout
from backporter_executor.fixes.patch_file import read_patch_file
from backporter_executor.git.objects import FILE, Commit, Entry
from backporter_executor.git.store import Store
from backporter_executor.resolve.carry import carry

T = TypeVar("T")
SOMEBODY = "Upstream <upstream@project.test> 0 +0000"
FUNCTION = """\
int step{n}(char *target, const char *source, int size)
{{
    if (size < {n}) {{
        return -1;
    }}
    prepare{n}(target, size);
    copy{n}(target, source, size);
    return 0;
}}

"""


def timed(work: Callable[[], T]) -> tuple[T, float]:
    start = sum(os.times()[:4])
    return work(), sum(os.times()[:4]) - start


def measure(store: Store, lines: int, as_patch: bool) -> tuple[float, float]:
    def tree(text: str) -> str:
        return store.edit(store.empty_tree, {"x.c": Entry(FILE, store.write_blob(text.encode()))})

    def commit(text: str, *parents: str) -> str:
        return store.write_commit(Commit(tree(text), parents, SOMEBODY, SOMEBODY, "Fix\n"))

    def restyled(text: str) -> str:
        return text.replace("    ", "\t").replace(") {", ")\n\t{")

    count = lines // FUNCTION.count("\n")
    old = f"/* {as_patch} */\n" + "".join(FUNCTION.format(n=n) for n in range(count))
    call = f"    copy{count // 2}("
    new = old.replace(call, "    if (!source) {\n        return -1;\n    }\n" + call)
    parent = commit(old)
    fix = Fix(SOMEBODY, "Fix\n", commit(new, parent), parent)
    if as_patch:
        fix = read_patch_file(store, store.git.run("diff-tree", "-p", parent, fix.commit).data)[0]
    stable = tree(restyled(old))
    carried, carrying = timed(lambda: carry(store, fix, stable, Layout(), rules=True))
    findings, comparing = timed(lambda: compare(store, carried.changes, stable, carried.tree))
    if carried.tree != tree(restyled(new)) or findings:
        sys.exit(f"the backport into {lines} lines is wrong: {carried.conflicts} {findings}")
    return carrying, comparing


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, nargs="+", default=[1_000, 10_000, 100_000])
    sizes = parser.parse_args().lines
    worst = 0.0
    print("fix       lines  carry  compare")
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.closing(Store.create(Path(folder, "store"), [])) as store,
    ):
        for name in ("commit", "patch"):
            totals = []
            for lines in sizes:
                carrying, comparing = measure(store, lines, name == "patch")
                totals.append((lines, carrying + comparing))
                print(f"{name:7} {lines:7} {carrying:6.2f} {comparing:8.2f}")
            worst = max(worst, *(10 * (t / s) / (m / n) for (n, s), (m, t) in pairwise(totals)))
    print(f"ten times the length takes at most {worst:.1f} times as long")
    return int(worst > 20)


if __name__ == "__main__":
    sys.exit(main())
