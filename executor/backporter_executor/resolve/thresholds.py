"""The tuned numbers of the rules. Run `make score` after a change.

    a hunk scores 0.80 in one place and 0.75 in another    under HUNK_LEAD, so it has no sure place

A similarity runs from 0 to 1. A stricter value leaves more conflicts to a person. A looser one
settles more of them, and more of those wrongly.
"""

# Words in a row that count as a match between a patch's hunk and a file. Fewer match by chance.
HUNK_RUN = 3
# A run of words that a file has more often is an idiom, and says nothing about the place.
HUNK_COMMON_RUN = 40
# How many of the likeliest places are compared with a hunk word by word.
HUNK_WINDOWS = 6
# The similarity that a hunk needs where the file has the function that its @@ line names, and the
# match is outside it.
HUNK_SIMILARITY_ASTRAY = 0.7
# The similarity that a hunk needs anywhere else. Below it, shared boilerplate passes for the place.
HUNK_SIMILARITY = 0.45
# How far the best place must be ahead of the next, so that a hunk does not land in a twin.
HUNK_LEAD = 0.12
# The same, where every word of the hunk is found: only a place that is as good is a rival.
HUNK_LEAD_WHEN_WHOLE = 0.005
# Added for a place in the function that the @@ line names. It is over HUNK_LEAD, so that it decides
# between twins.
HUNK_HEADING_BONUS = 0.25
# Two units are one statement in other words from here up. Below it, two calls pair for their
# brackets and one argument.
UNIT_SIMILARITY = 0.55
# Equal units are trusted as anchors once a run of them has this many words. A lone `return 0;` is
# not.
ANCHOR_WORDS = 8
# A longer unit counts for more in a pairing, up to this many words, so that one cannot outweigh
# many.
UNIT_WEIGHT_LIMIT = 12
# The most that two units score if they are not equal, so that an equal one always wins.
UNEQUAL_SIMILARITY = 0.95
# The units on each side of an edit that must bear its place out.
NEIGHBOUR_REACH = 4
# How many words of those units must be found. A few braces and keywords fit anywhere.
NEIGHBOUR_WORDS = 8
# The share of their words that must be found. Under it, the code has been rewritten.
NEIGHBOUR_SHARE = 0.3
# A missing neighbour that is this similar to a stable unit nearby has changed places, and an
# insertion could land on its wrong side.
REORDERED_SIMILARITY = 0.7
# The words that a stable function must share with one of another name, to be taken for it.
RENAMED_FUNCTION_WORDS = 16
# A unit that a file has more often says nothing about where code has gone.
COMMON_UNIT = 20
# The units around an edit among which one is looked for that shows where its block has gone.
MOVED_BLOCK_REACH = 6
# The score that a hunk needs in another file. It is over HUNK_SIMILARITY, as the whole tree
# competes.
MOVED_SIMILARITY = 0.6
# How far that file must be ahead of the next, so that a fix does not land in another backend.
MOVED_LEAD = 0.15
# How alike the names of two functions must be, for a single use to show a rename. Another function
# in one place is more often another behaviour.
RENAME_SIMILARITY = 0.7
# Upstream's spacing is kept unless the stable file has it in under this share of like places.
RARE_SPACING = 0.15
# A shorter name is the end of a longer one by chance, as `n` is of `len`.
SHORTEST_STEM = 3
# A string of fewer pieces is one value, such as a mode or a name, and not a text with parts.
FEWEST_STRING_PIECES = 8
# Two conditions this alike, from 0 to 1, may be the same check in two wordings.
SAME_CHECK = 0.7
# Statements of fewer words, such as `return -1;`, are found in unrelated code too.
LANDMARK_WORDS = 6
# A name or a string of more letters than this marks even a short statement out.
LANDMARK_LETTERS = 11
# The imports that must differ in their root alone, for a new one to take the stable root. One
# may be a class that has moved.
ROOT_WITNESSES = 2
# The places that must show an idiom, with none against it. One may be another behaviour.
IDIOM_WITNESSES = 2
# A list counts as alphabetical while at most this share of its neighbours are out of order. Each
# new group of imports starts the alphabet again, and a list in no order has a half.
SORTED_LIST_DISORDER = 0.25
# A string with fewer items between its commas or bars is a text, and not a list.
FEWEST_STRING_ITEMS = 4
# The places in which a fix must make one change, for it to be made in every place here.
SWEEP_WITNESSES = 2
# Code that has moved may be removed while at most this share of it is worded otherwise too.
MOVED_DRIFT = 0.2
# Two conditions that alone stand between the same neighbours pair from here up.
LONE_CONDITION_SIMILARITY = 0.35
# The share of a function's units that a second one of its name must have, to take the fix too.
TWIN_SHARE = 0.75
# Fewer imports are in alphabetical order by chance.
FEWEST_SORTED = 4
# The stable lines that a region may have, beyond twice as many as upstream removes.
REGION_SLACK = 30
