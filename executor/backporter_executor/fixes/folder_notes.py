"""What `diff -r` says of files whose change it does not show, in any language.

    diff -ru old/x.c new/x.c
    Nur in new/lib: guard.c.
    Binärdateien old/keys.bin und new/keys.bin sind verschieden.

The words are translated, but each such line names one of the two folders that were compared, and
those are known from the line above any of the diffs.
"""

import re
from collections.abc import Iterator

from backporter_executor.base.sequences import common_start

_NAME = rb'("[^"\n]{1,4096}"|\S{1,4096})'
_COMMAND = re.compile(rb"(?m)^diff (?!--git )(?:\S{1,200} ){0,40}?%s %s\r?$" % (_NAME, _NAME))
_LEAD = rb"(?:\S{1,40} ){0,3}(?:\xe2\x80\x9e)?"  # a few words, and Bulgarian's opening quote
# A subfolder may stand before the colon, or a word that is no plain English one, as in Japanese.
_TO_COLON = rb"(?:/[^:\n]{1,400}| ?[^\s:]{0,40}['\x80-\xff][^\s:]{0,40})?(?:: |\xef\xbc\x9a)"
_PATH = rb"/[^\s\x80-\xff]{1,400}+"
_NO_NOTE = rb"[ \t+*!<>@\\-]|diff |Common subdirectories: "


def folder_notes(data: bytes) -> set[bytes]:
    """The lines of a patch that are such notes, less their ends."""
    if not (folders := next(_compared_folders(data), None)):
        return set()
    old, new = map(re.escape, folders)
    only_in = rb"%s(?:%s|%s)%s\S" % (_LEAD, old, new, _TO_COLON)
    both = rb"[^\n]{0,80}?(?<![\w/])%s(%s)[^\n]{1,80}?%s\1" % (old, _PATH, new)
    notes = re.finditer(rb"(?m)^(?!%s)(?:%s|%s)[^\r\n]*" % (_NO_NOTE, only_in, both), data)
    return {note[0] for note in notes}


def _compared_folders(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Those of `diff -ru pkg.orig/lib/x.c pkg/lib/x.c` are pkg.orig and pkg."""
    for command in _COMMAND.finditer(data):
        old, new = (name.strip(b'"').split(b"/") for name in command.groups())
        if 0 < (shared := common_start(old[::-1], new[::-1])) < min(len(old), len(new)):
            yield b"/".join(old[:-shared]), b"/".join(new[:-shared])
