"""How far the search for a name's definition goes.

    a file that includes 300 headers, directly or not    only the first NEIGHBOURS are read

These keep the work in step with the fix, whatever the size of the tree.
"""

# The files that are looked into for one changed file. The nearest come first.
NEIGHBOURS = 200
# Of the files that seem to define a name, those that are parsed. A name with more is a common
# word, and which of them is meant cannot be told.
DEFINING_FILES = 8
# The bytes from a name on that are compared before a file is parsed: enough for a long head.
DEFINITION_BYTES = 600
# The text of a called function, less its spaces, up to which it is taken for a wrapper or a getter.
# What such a function uses is followed one step further.
SHORT_CALLEE_BYTES = 300
# What is read of the files that differ from upstream's. On real trees that takes up to a third of
# a second.
DIVERGENT_BYTES = 8 << 20
DIVERGENT_FILES = 1000
# From this length, a name of one word is taken to mean one thing in all of a tree. `get` does not.
TELLING_WORD_LENGTH = 10
# The walk from an edit to the code that is tied to it. Real trees differ somewhere near most edits,
# so each limit trades harmful differences found against harmless ones shown. docs/assurance.md
# gives both.
# A name that more statements have is no close tie.
WIDEST_TIE = 12
# The statements of a function that has one purpose, so that all of it bears on its use.
SHORT_FUNCTION = 16
# The text of a statement, less its spaces, for a guess at that before the function is parsed.
STATEMENT_BYTES = 40
# The walk ends after this many statements outside the edited function, or this many steps.
TIED_STATEMENTS = 12
FURTHEST_STEPS = 7
# A longer file is left out, unless its language lets a part be parsed. Most are generated.
TIED_FILE_BYTES = 64 << 10
# The edited functions of one fix that it starts from.
WALKS = 6
