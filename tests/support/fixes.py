"""Small fixes that many tests backport. Each function checks out `stable` and returns the fix."""


def source(value):
    return f"int check(int n)\n{{\n    return {value};\n}}\n"


FLAWED, FIXED = source("n"), source("n < 64 ? n : 0")
STABLE, RESOLVED = source("n + 1"), source("n < 64 ? n + 1 : 0")
RESOLUTION = "    return n < 64 ? n + 1 : 0;\n"


def clean_fix(repo, others=None, path="a.c"):
    return repo.diverge({path: FLAWED, **(others or {})}, {path: FIXED})


def conflicting_fix(repo, others=None, path="a.c"):
    """One region that no rule can settle."""
    return repo.diverge({path: FLAWED, **(others or {})}, {path: FIXED}, {path: STABLE})


def series(repo, conflict_in=None):
    """Three fixes, to a.c, b.c and c.c."""
    names = ["a.c", "b.c", "c.c"]
    root = repo.commit(dict.fromkeys(names, FLAWED), "Base")
    fixes = [repo.commit({name: FIXED}, f"Fix {name}") for name in names]
    repo.git("checkout", "-q", "-b", "stable", root)
    if conflict_in:
        repo.commit({conflict_in: STABLE}, "Stable change")
    return fixes
