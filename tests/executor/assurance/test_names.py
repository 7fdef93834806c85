"""A faithful backport that uses a name which the stable tree lacks."""

import re

import pytest

from backporter_executor.assurance.compare import compare

C = """\
#include "a.h"

static int early(int n) { return n; }

int other(int elsewhere) { again: return elsewhere; }

int run(struct job *job, int size)
{
    if (size) {
        int inner = size;
        job->count = inner;
    }
    FIX
    job->count++;
    int late = early(size);
out:
    return late;
}

static int below(int n) { return n; }
"""
C_TREE = {
    "a.h": "#define LIMIT 4\nstruct job { int count, flags; };\n/* ghost */\nint shared(int arg);\n"
    "enum mode { FAST, SLOW };\ntypedef struct { int x; } point;\n",
    "b.c": "#define PRIVATE 1\nstatic int hidden() { int local; return lib_call(local); }\n",
    "docs/api.md": "documented()\n",
}
PYTHON = """\
import os
from .util import helper


class Session:
    def __init__(self):
        self.limit = 4

    def run(self, size):
        count = size
        FIX
        return helper(count)
"""
PYTHON_TREE = {"pkg/util.py": "def helper(n): ...\ndef other(n): ...\n"}


def lacking(judge, path, template, tree, fix, also=None, code="MISSING_NAME"):
    before = {**tree, path: template.replace("FIX", "")}
    after = {**tree, **(also or {}), path: template.replace("FIX", fix)}
    found = judge.findings(before, after, before, after)
    assert {each.code for each in found} <= {code}
    return [x for each in found for x in re.findall(r"(?:^\S+ \S+|goes for) (\S+)", each.message)]


@pytest.mark.parametrize(
    "fix",
    [
        "if (size > LIMIT || job->flags == SLOW) goto out;",
        "point p; p.x = shared(early(size));",
        "size_t n = strnlen(NULL, SIZE_MAX); errno = EOVERFLOW; size = n;",
        "for (int i = 0; i < size; i++) job->count += i;",
        "lib_call(size);",
        "mmap(NULL, size, PROT_READ, MAP_PRIVATE, 0, 0);",
        "\n#define TWICE(v) do { int t = (v); size += t; } while (0)\nTWICE(size);",
        "\n#ifdef NO_SUCH_OPTION\nsize++;\n#endif\n",
    ],
)
def test_c_names_in_reach(judge, fix):
    assert lacking(judge, "a.c", C, C_TREE, fix) == []


@pytest.mark.parametrize(
    ("fix", "name"),
    [
        ("checked_add(size, 1);", "checked_add"),
        ("size = MAX_SIZE;", "MAX_SIZE"),
        ("job->depth = 0;", "depth"),
        ("job->x = 0;", "x"),
        ("goto again;", "again"),
        ("size = elsewhere;", "elsewhere"),
        ("size = inner;", "inner"),
        ("size = late;", "late"),
        ("size = local;", "local"),
        ("size = arg;", "arg"),
        ("size = flags;", "flags"),
        ("size = PRIVATE;", "PRIVATE"),
        ("hidden();", "hidden"),
        ("below(size);", "below"),
        ("ghost();", "ghost"),
        ("documented();", "documented"),
        ('\n#include "lock.h"\n', '"lock.h"'),
    ],
)
def test_c_names_out_of_reach(judge, fix, name):
    assert lacking(judge, "a.c", C, C_TREE, fix) == [name]


@pytest.mark.parametrize(
    ("fix", "name"),
    [("shared(size, 1);", "shared"), ("early();", "early"), ("long late = 0;", "late")],
)
def test_c_names_that_the_stable_tree_declares_otherwise(judge, fix, name):
    assert lacking(judge, "a.c", C, C_TREE, fix, code="DECLARED_OTHERWISE") == [name]


def test_many_names_are_told_apart_in_one_search(judge):
    fix = " ".join(f"call{n}(size);" for n in range(8))
    tree = {"b.c": "void g() { call1(call3(call5(0))); xcall6(); call7(); }\n"}
    assert sorted(lacking(judge, "a.c", C, tree, fix)) == ["call0", "call2", "call4", "call6"]


def test_a_caller_that_only_the_stable_tree_has(judge):
    old = {"a.h": "int get(int n);\n", "a.c": "int get(int n) { return n; }\n"}
    new = {path: text.replace("int n", "int n, int limit") for path, text in old.items()}
    caller = {"b.c": "int use(void) { return get(1); }\n"}
    (finding,) = judge.findings(old, new, old | caller, new | caller)
    assert (finding.code, finding.path) == ("DECLARED_OTHERWISE", "b.c")
    assert "get takes 2 arguments here, and is given 1" in finding.message


def test_a_return_from_a_function_of_another_type(judge):
    old = "int f(int n) { use(n); return ok(n); }"
    new = old.replace("use(n);", "if (n < 0) return -1; use(n);")
    assert judge.codes(old, new, f"static {old}", f"static {new}") == set()
    stable = (text.replace("int f", "bool f") for text in (old, new))
    assert judge.codes(old, new, *stable) == {"DECLARED_OTHERWISE"}


def test_an_extern_needs_a_definition(judge):
    old, new = "int a;\n", "int a;\nextern int strict;\n"
    assert judge.codes(old, new, old, new) == {"MISSING_NAME"}
    options = {"b.c": "int strict;\n"}
    assert judge.codes(old, new, {"a.c": old, **options}, {"a.c": new, **options}) == set()
    assert judge.codes(*[old, {"a.c": new, **options}] * 2) == set()


def test_names_that_the_fix_itself_supplies(judge):
    header = {"a.h": C_TREE["a.h"].replace("flags;", "flags, depth;") + "#define checked(n) n\n"}
    assert lacking(judge, "a.c", C, C_TREE, "job->depth = checked(size);", header) == []


def test_a_declaration_that_the_fix_removes_and_stable_code_needs(judge):
    old = "int f(int n) { int spare = 0; n++; n *= 2; return n; }"
    stable = old.replace("return n", "return n + spare")
    fixed = (each.replace("int spare = 0;", "") for each in (old, stable))
    (finding,) = judge.findings(old, next(fixed), stable, next(fixed))
    assert "spare is still used" in finding.message


@pytest.mark.parametrize(
    ("fix", "names"),
    [
        ("count = min(size, self.limit, len(os.sep.strip()))", []),
        ("self.seen = [n for n in range(size)]; count = len(self.seen)", []),
        ("from .util import other; other(size)", []),
        ("count = sanitize(size)", ["sanitize"]),
        ("count = re.escape(size)", ["re"]),
        ("count = self.ceiling", ["ceiling"]),
        ("from .util import newer", ["newer"]),
        ("from pkg.compat import text", ["text"]),
    ],
)
def test_python_names(judge, fix, names):
    assert lacking(judge, "pkg/a.py", PYTHON, PYTHON_TREE, fix) == names


def test_in_other_languages_a_name_is_one_that_upstream_had_before(judge):
    stable = "func a() {\n\tfirst()\n\tlast()\n}\n"
    old = stable + "func guard() {\n}\n"
    new, result = (each.replace("\tlast", "\tguard()\n\tlast") for each in (old, stable))
    assert judge.codes(old, new, stable, result, path="a.go") == {"MISSING_NAME"}


@pytest.mark.parametrize(
    ("declaration", "use", "names"),
    [
        ("int depth VALUE(4);", "size = depth;", []),
        ("int deep VALUE(4);", "size = depth;", ["depth"]),
        ("struct stage {\nBIT(open);\nBIT(depth);\n};", "stage()->depth = 1;", []),
        ("struct stage {\nBIT(open);\n};", "stage()->depth = 1;", ["depth"]),
    ],
)
def test_c_names_that_a_macro_helps_to_declare(judge, declaration, use, names):
    header = "#define VALUE(x) = x\n#define BIT(x) int x:1\nstruct stage *stage(void);\n"
    tree = C_TREE | {"a.h": header + C_TREE["a.h"]}
    assert lacking(judge, "a.c", C, tree, use, {"a.h": f"{tree['a.h']}{declaration}\n"}) == names


@pytest.mark.parametrize(("known", "names"), [("EventShort", []), ("0", ["EventLong"])])
def test_a_c_name_that_the_build_takes_from_a_rust_enum(judge, known, names):
    template, enum = C.replace("job->count++", f"job->count = {known}"), "enum Event {\n%s}\n"
    tree, also = ({"event.rs": enum % x} for x in ("EventShort,\n", "EventShort,\nEventLong,\n"))
    assert lacking(judge, "a.c", template, C_TREE | tree, "size = EventLong;", also) == names


@pytest.mark.parametrize(
    ("call", "codes"), [("State::mark(tx)", set()), ("tx.mark()", {"MISSING_NAME"})]
)
def test_a_method_that_another_class_has_only_upstream(judge, call, codes):
    state = (
        "use crate::data::Data;\nimpl State {\nfn mark(tx: Data) {}\nfn put(tx: Data) {\n%s\n}\n}\n"
    )
    data = "pub struct Data {}\nimpl Data {\n%s}\n"
    old, new, before, after = (
        {"src/state.rs": state % fix, "src/data.rs": data % method}
        for method in ("pub fn mark(&self) {}\n", "")
        for fix in ("", f"{call};")
    )
    trees = map(judge.tree, (before, after, old))
    found = compare(judge.store, judge.changes(old, new), *trees)
    assert {each.code for each in found} & {"MISSING_NAME"} == codes
