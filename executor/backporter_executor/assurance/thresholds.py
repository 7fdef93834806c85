"""The tuned numbers of the judge. Run `make score` after a change.

    `copy(to, p, n)` and `copy(out, p, n)` share 0.75 of their names    over STATEMENT_SIMILARITY

None is shared with the rules, so that one bad value cannot fool both.
"""

# The share of names and values from which two statements are one in other words. Higher, a reworded
# neighbour is missed and the place is doubted. Lower, unrelated statements vouch for a place.
STATEMENT_SIMILARITY = 0.5
# The statements on each side of an edit that are looked for on its other side.
REORDERED_REACH = 4
# The untouched statements that may lie between two differences which are one finding.
PLACE_REACH = 3
# The share of their statements from which two functions are one that was renamed. Lower, a fix to
# one backend passes in another.
RENAMED_FUNCTION_SHARE = 0.7
# The statements on each side of an edit that a copy of the flawed code must have too. With fewer,
# idioms count as copies.
COPY_CONTEXT = 3
# The same for a patch: all that its hunk is likely to show.
COPY_CONTEXT_IN_PATCH = 6
# A shorter line of the flawed code is found in any tree, and is no trace of it.
TELLING_LINE_LENGTH = 16
# The same for a name.
TELLING_NAME_LENGTH = 8
# A line that the tree has this often is an idiom, and no trace either.
COMMON_LINE = 4
# If the tree has more of the flawed code's own names, that code may be here in other words.
SURVIVING_NAMES_SHARE = 1 / 3
# A commit that removes more than this share of what it adds may have moved the flaw, not brought
# it.
CARVED_OUT_SHARE = 0.25
# The share of the shorter file's lines from which a stable file is one that the fix deletes, under
# another name. Git follows a rename from the same share.
SAME_FILE_SHARE = 0.5
# The share of a flawed function's names from which a function that upstream has dropped from the
# same file may be its older form.
FORERUNNER_SHARE = 0.2
# The statements on each side of an edited one that are compared for their order.
CROSSING_REACH = 20
# The tokens that statements in a row must have for their like in another file to be a copy. With
# fewer, idioms count.
COPY_WORDS = 30
# The same where they are a whole function, with its name, or a whole file.
COPY_WORDS_IF_WHOLE = 12
# The source that the search for copies may parse.
COPY_PARSE_BYTES = 1 << 20
# The share of the flawed code's tokens that a copy must have, where it has other variables or
# statements of its own. It must also have this many of them.
NEAR_COPY_SHARE = 0.7
NEAR_COPY_WORDS = 24
# The statements that bear on its result, up to which all of a called function is compared. A longer
# one has nearly always changed in some way that does not matter.
SHORT_CALLEE = 8
# The same for its statements about one parameter.
SHORT_SLICE = 4
# The older calls that are followed for one edit, the nearest first.
FOLLOWED_CALLS = 4
# A member that a file sets in more ways than this is general state, and not one limit or count.
FEW_WRITES = 3
# How far a constant or a typedef is followed through others.
DEFINITION_STEPS = 3
# The share of a hunk's statements from which another place is its near twin. A patch's context is
# six lines, and a twin that drifted has often lost two.
TWIN_SHARE = 0.6
# The share of its names that a short function must have in common with a hunk to be what the
# hunk's function was before it grew.
CONDENSED_TWIN_SHARE = 0.75
