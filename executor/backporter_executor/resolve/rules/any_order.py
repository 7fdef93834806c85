"""Declarations: where the stable file has others at the same place, their order does not matter.

For example:

    upstream             stable               result
    #include <a.h>       #include <a.h>       #include <a.h>
    +#include <new.h>    #include <ours.h>    #include <new.h>
                                              #include <ours.h>
"""

from collections.abc import Sequence

from backporter_executor.base.sequences import Edit, cut
from backporter_executor.resolve.code import structure
from backporter_executor.resolve.code.pairing import Pairing
from backporter_executor.resolve.code.units import UnitFile
from backporter_executor.syntax.path_kinds import is_build_file, kind_of

RULE = "any-order"
MESSAGE = "the stable file has declarations of its own at this place; the fix's went beside them"


def allows(pairing: Pairing, new: UnitFile, edit: Edit, between: range) -> bool:
    """Whether the insertion only declares things, among stable units `between` that do the same."""
    added, ours = cut(new.units, edit.added), cut(pairing.stable.units, between)
    if new.language.blocks == "none":
        # These mostly list files, targets or keys, where a script's steps depend on each other.
        path = new.source.path
        is_list = is_build_file(path) or path.endswith(".properties")
        return not between and (kind_of(path) == "docs" or (is_list and _is_plain(pairing, edit)))
    # Half of a block or of an #if would take the stable units in, or leave them out.
    is_whole = not between or structure.is_whole(new, edit.added)
    is_local = bool(pairing.old.function_of(edit.removed))
    return is_whole and new.language.order_is_free(added, ours, is_local)


def choose(new: UnitFile, edit: Edit, spots: Sequence[range]) -> range:
    """The first, unless upstream's is the last step of its block or is set close to the next."""
    following = edit.added.stop + (new.unit(edit.added.stop).kind == "exit")
    is_check = any(unit.kind == "exit" for unit in cut(new.units, edit.added))
    if new.unit(edit.added.stop if is_check else following).role == "close":
        return spots[-1]
    above, below = (new.gap(new.first_token(n)) for n in (edit.added.start, edit.added.stop))
    return spots[-1] if above.count("\n") > 1 >= below.count("\n") else spots[0]


def _is_plain(pairing: Pairing, edit: Edit) -> bool:
    """Whether each line beside an insertion is either missing or the same, not rewritten."""
    return all(
        set(pairing.old.units[i].words) ^ set(pairing.stable.units[pairing.partner[i]].words)
        <= {"\\"}
        for i in pairing.around(edit.removed, 1)
        if i in pairing.partner
    )
