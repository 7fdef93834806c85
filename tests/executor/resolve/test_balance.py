"""What keeps a file whole where a hunk's lines stand in for stable ones."""

from backporter_executor.resolve.hunks.balance import padding


def test_a_pattern_that_ends_like_a_comment_closes_none():
    theirs, ours = [b"NAME = /[a-z]+/\n"], [b"NAME = /name:\\s*/\n"]
    assert padding(theirs, ours, [b"module Parts\n", *ours]) == ([], [])


def test_a_comment_that_only_the_stable_lines_close_is_closed():
    theirs, ours = [b"int size;\n"], [b"   bytes*/\n", b"long size;\n"]
    assert padding(theirs, ours, [b"/* In\n", *ours]) == ([b"*/"], [])
