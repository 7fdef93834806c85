"""The names of the levels. Parsing a command line needs them, so this stays light."""

from typing import Literal

Level = Literal["bubblewrap", "landlock", "external"]
Requested = Literal["auto", Level]
