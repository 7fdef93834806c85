"""A module that upstream has moved is imported from where the stable tree's other files have it.

    upstream adds                     other stable files have        the result
    "shop.test/v2/pkg/cart"           "shop.test/cart"               "shop.test/cart"
    import org.shop.util.Clock;       import org.shop.time.Clock;    import org.shop.time.Clock;

The stable tree must not know upstream's path, and upstream's tree must no longer know ours.
"""

import re
from collections.abc import Iterable, Sequence

from backporter_executor.base.sequences import common_start
from backporter_executor.base.textfile import split_lines
from backporter_executor.git.search import grep
from backporter_executor.git.store import Store
from backporter_executor.resolve.code.import_list import ImportList
from backporter_executor.resolve.lines.file_merge import PartialMerge
from backporter_executor.resolve.lines.merge import Versions, side_of
from backporter_executor.resolve.model import Adaptation
from backporter_executor.resolve.rules import imports
from backporter_executor.resolve.rules.regions import unit_files

# With its last step, and what ends it. A path that starts with a dot differs from file to file.
_PATH = re.compile(r'"\w[\w./-]*(/[\w.-]+")|(?<= )\w[\w.\\]*([.\\][A-Z]\w*;)')
_PACKAGE = re.compile(r"(?:package|namespace) ([\w.\\]+);")
_STEPS = re.compile(r"[./\\]")
_SHARED_STEPS = 2  # at the start of two paths of one project, as `org.shop`


def settle(
    store: Store, trees: tuple[str, str], path: str, versions: Versions, settled: PartialMerge
) -> PartialMerge:
    """`settled` has no conflict. `trees` are the stable one and upstream's."""
    lines = side_of(settled.pieces, "ours")[0]
    added = b"".join(set(lines).difference(versions.stable)).decode("latin-1")
    if not _PATH.search(added):
        return settled
    before, ours, theirs = map(ImportList, unit_files(path, versions.stable, lines, versions.new))
    notes = []
    for member, each in ours.members.items():
        found = _PATH.search(each.opening)
        if member in before.members or member not in theirs.members or each.items or not found:
            continue
        home = _home(store, trees, path, found[0], found[1] or found[2])
        if home and ours.add([member], theirs, each.opening.replace(found[0], home)):
            ours.remove(member)
            message = f"upstream's {found[0].strip(';')} is {home.strip(';')} in this tree"
            notes.append(Adaptation(imports.RULE, path, message))
    text = split_lines(ours.text().encode("latin-1"))
    return PartialMerge(text, (), [*settled.adaptations, *notes]) if notes else settled


def _home(store: Store, trees: Sequence[str], path: str, theirs: str, ending: str) -> str:
    same_language = [f"*.{path.rpartition('.')[2]}"]

    def spellings(tree: str) -> set[str]:
        hits, is_cut = grep(store, tree, [ending], globs=same_language)
        # A vendored module may import another version of this very project.
        own = (hit for hit in hits if "vendor" not in hit.path.split("/"))
        found = (each[0] for hit in own for each in _PATH.finditer(hit.text))
        spelled = {each for each in found if each.endswith(ending)}
        return {theirs} if is_cut else spelled or _by_package(store, tree, path, ending)

    ours = spellings(trees[0])
    kin = {each for each in ours if _is_kin(each, theirs)}
    if theirs in ours or not kin:
        return ""
    upstreams = spellings(trees[1])
    home = _nearest(theirs, kin - upstreams)
    rivals = {each for each in upstreams - ours if _is_kin(each, home)}
    return home if home and _nearest(home, {theirs, *rivals}) == theirs else ""


def _by_package(store: Store, tree: str, user: str, ending: str) -> set[str]:
    """A class that no file imports is known by the package that its own file declares."""
    own_file = f"*/{ending[1:-1]}.{user.rpartition('.')[2]}"
    hits = grep(store, tree, ["package ", "namespace "], globs=[own_file])[0]
    return {found[1] + ending for hit in hits if (found := _PACKAGE.match(hit.text))}


def _is_kin(one: str, other: str) -> bool:
    return common_start(_STEPS.split(one), _STEPS.split(other)) >= _SHARED_STEPS


def _nearest(path: str, others: Iterable[str]) -> str:
    """The one that ends most like `path`, if there is only one."""
    steps = _STEPS.split(path)[::-1]
    shared = {each: common_start(_STEPS.split(each)[::-1], steps) for each in others}
    best = [each for each, size in shared.items() if size == max(shared.values())]
    return best[0] if len(best) == 1 else ""
