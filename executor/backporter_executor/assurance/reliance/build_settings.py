"""A setting for the whole build, or a whole file, may change what the edit's words mean.

let copy = vec![0; n];     the fix
#![no_std]                 only the stable tree's lib.rs, so that there is no `vec!`
"""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from backporter_executor.base.findings import Finding
from backporter_executor.semantics.definitions import Tree
from backporter_executor.semantics.lookup import Lookup, added_items
from backporter_executor.semantics.sections import finding_at
from backporter_executor.semantics.versions import StableVersions
from backporter_executor.syntax.build_settings import SETTINGS, Setting


def build_setting_doubts(lookup: Lookup, stable: StableVersions) -> Iterator[Finding]:
    for setting in (each for each in SETTINGS if stable.path.endswith(each.suffixes)):
        needs = re.compile(setting.needed_by).search
        item = next((x for _, _, x in added_items(stable) if needs(" ".join(x.words))), None)
        older = (" ".join(each.words) for each in stable.before.statements)
        if not item or not lookup.upstream_tree or any(map(needs, older)):
            continue  # where older code needs the same, the setting does not reach this file
        theirs = _line_in(lookup.upstream, lookup.upstream_path(stable.path), setting)
        ours = _line_in(lookup.result, stable.path, setting)
        own, other = (ours, theirs) if setting.is_harm_if_set else (theirs, ours)
        if own and not other:
            holder = "this tree" if setting.is_harm_if_set else "upstream"
            text = f"at the new {item.quoted}, {setting.effect} here: only {holder} has {own}"
            yield finding_at(stable.after, item.line, "DECLARED_OTHERWISE", text)


def _line_in(tree: Tree, path: str, setting: Setting) -> str:
    """As the nearest such file has it, with that file's path."""
    homes = [str(each / setting.home) for each in PurePosixPath(path).parents]
    for home in homes if setting.home else [path]:
        if found := re.search(setting.line, tree.content(home)):
            return f"`{found[0].decode('latin-1')}` ({home})"
    return ""
