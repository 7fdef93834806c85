"""The tuned numbers of carrying a fix through history. Run `make score` after a change.

    `copy(out, in, size)` and `copy(out, in, len)`    share 3 of 5 words, so one is the other

A higher limit reaches older branches, and makes a conflict that stays slower to report.
"""

# The most commits to one file that a fix is carried back through. A busy file has about 50 a year.
HISTORY_COMMITS = 400
# How many of those may need the rules. Each costs a parse, and adds a chance of a wrong step.
HISTORY_MERGES = 6
# The added lines on each side of an edit that are looked for in older code, to tell a move.
LATER_CODE_REACH = 5
# The share of their words that two lines have in common if one is the other, reworded.
SAME_LINE_SIMILARITY = 0.6
# The share of their letters that shows the same, where a short line has too few words to tell.
SAME_TEXT_SIMILARITY = 0.85
