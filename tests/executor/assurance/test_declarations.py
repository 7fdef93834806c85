"""Names that the stable tree lacks or declares otherwise, each beside a tree that is harmless.

In a case's files, `[[a|b]]` is `a` before the fix and `b` after it. `<<a|b|c>>` is `a` upstream,
`b` in a stable tree that the fix does not suit, and `c` in one that differs and that it does suit.
"""

import re

import pytest

from backporter_executor.assurance.compare import compare

C_USER = (
    '#include "a.h"\nint put(struct box *b, int n)\n{\n'
    "    b->calls++;\n[[|    %s\n]]    return 0;\n}\n"
)
GO_USER = "package a\n%s\nfunc put(n int) {\n\tfirst()\n[[|\t%s\n]]\tlast()\n}\n"
RUST_USER = "%s\nfn put(n: usize) {\n    first();\n[[|    %s\n]]    last();\n}\n"
JAVA_USER = "%s\nclass A {\n void put(int n) {\n  first();\n[[|  %s\n]]  last();\n }\n}\n"
JS_USER = "%s\nfunction put(n) {\n  first();\n[[|  %s\n]]  last();\n}\n"
PHP_USER = "<?php\n%s\nfunction put($n) {\n  first();\n[[|  %s\n]]  last();\n}\n"
RUBY_USER = "%s\ndef put(n)\n  first()\n[[|  %s\n]]  last()\nend\n"
PYTHON_USER = "%s\ndef put(n):\n    print(1)\n[[|    %s\n]]    print(2)\n"
SWAPPED = "<<used, room|room, used|taken, space>>"
ORDER, OTHERS = "DECLARED_OTHERWISE another order", "DECLARED_OTHERWISE other arguments"
NOT_IMPORTED, VALUE = "MISSING_NAME is not imported", "DECLARED_OTHERWISE another value"
LOCAL, REMOVED = "MISSING_NAME only upstream declares", "MISSING_NAME the fix removes it"


def in_c(header, statement):
    return {"a.h": f"{header}\n", "a.c": C_USER % statement}


def with_local(template, declaration, use, anchor="first"):
    """A function of the local's name is in the file, and the harmless tree has the local too."""
    text = template.replace("%s", "\0", 1).replace("%s", use)
    return re.sub(
        rf"( *|\t){anchor}", rf"<<\1{declaration}\n||\1{declaration}\n>>\1{anchor}", text, count=1
    )


CASES = {
    # Callees.
    "C: order": (
        in_c("int fits(<<int used, int room|int room, int used|int, int>>);", "fits(n, 4);"),
        ORDER,
    ),
    "C: type": (
        in_c("int fits(<<long n|short n|const long size>>);", "fits(n);"),
        "DECLARED_OTHERWISE other types",
    ),
    "C: macro": (
        in_c("#define NOTE(<<|code, |>>...) 0\n<<||int other;>>", 'NOTE("%d", n);'),
        OTHERS,
    ),
    "C: result": (
        {
            "a.h": "\n",
            "a.c": "static int fits(int n) { if (n) return <<-1|1|-1>>; <<||n++;>> return 0; }\n"
            + C_USER % "if (fits(n) < 0) n = 0;",
        },
        "DECLARED_OTHERWISE returns 0 or 1",
    ),
    "Go: order": (
        {
            "a.go": GO_USER % ("", "fits(n, 4)"),
            "b.go": f"package a\nfunc fits({SWAPPED} int) {{}}\n",
        },
        ORDER,
    ),
    "Rust: type": (
        {"a.rs": RUST_USER % ("fn fits(<<n: usize|n: u8|size: usize>>) {}", "fits(n);")},
        "DECLARED_OTHERWISE other types",
    ),
    "Java: constructor": (
        {
            "A.java": JAVA_USER % ("", "new Node(n);"),
            "Node.java": "class Node {\n Node(<<int n|Node up, int n|int size>>) {}\n}\n",
        },
        OTHERS,
    ),
    "JavaScript: async": (
        {"a.js": JS_USER % ("<<|async |export >>function fits(n) {}", "if (!fits(n)) return;")},
        "DECLARED_OTHERWISE is async",
    ),
    "TypeScript: order": (
        {
            "a.ts": JS_USER % ("import { fits } from './b';", "fits(n, 4);"),
            "b.ts": f"export function fits({SWAPPED}) {{}}\n",
        },
        ORDER,
    ),
    "PHP: one more": (
        {"a.php": PHP_USER % ("function fits($n<<|, $m|, $m = 1>>) {}", "fits($n);")},
        OTHERS,
    ),
    "Ruby: order": ({"a.rb": RUBY_USER % (f"def fits({SWAPPED})\n  1\nend", "fits(n, 4)")}, ORDER),
    "Python: one more": (
        {"a.py": PYTHON_USER % ("def fits(n<<|, m|, m=1>>): pass", "fits(n)")},
        OTHERS,
    ),
    "Python: constructor": (
        {
            "p/a.py": PYTHON_USER % ("from .b import Node", "Node(n)"),
            "p/b.py": "class Node:\n    def __init__(self, <<n|up, n|size>>): pass\n",
        },
        OTHERS,
    ),
    "Python: a method's other calls": (
        {
            "a.py": PYTHON_USER
            % ("import out\ndef b(): out.feed(1<<|, 0|) or out.feed(1, 0>>)", "out.feed(1)")
        },
        "DECLARED_OTHERWISE gives `feed` 2 arguments",
    ),
    "Rust: removed field with a namesake": (
        {
            "a.rs": (
                "struct S {\n id: u8,\n[[ events: u8,\n|]] open: bool,\n}\n"
                "fn new(t: T) -> S {\n t.events();\n S { id: <<0|0, events: 0|1>> }\n}\n"
            )
        },
        REMOVED,
    ),
    "Python: another class's method": (
        {
            "p/a.py": PYTHON_USER
            % ("from .b import A\ndef b(n): n.<<end|stop|stop>>()", "n.end()"),
            "p/b.py": "class A:\n def <<end|stop|end>>(s): pass\nclass B:\n def end(s): pass\n",
        },
        "MISSING_NAME a method of upstream's A",
    ),
    "Python: keyword": (
        {
            "p/a.py": PYTHON_USER % ("from .b import fits", "fits(n, strict=True)"),
            "p/b.py": "def fits(n, <<strict=False|lax=True|**options>>): pass\n",
        },
        OTHERS,
    ),
    "Rust: head of a sibling": (
        {
            "a.rs": (
                "fn one(a: <<*mut|*const|*mut>> u8, b: u8) {<<||b;>>}\n"
                "fn x() {}\n[[|fn two(a: *mut u8, b: u8) {}\n]]fn y() {}\n"
            )
        },
        "DECLARED_OTHERWISE here that takes others",
    ),
    # Values and types.
    "C: limit": (in_c("#define MAX <<64|128|(64)>>", "if (n > MAX) n = 0;"), VALUE),
    "C: guarded buffer": (
        {
            "a.h": "struct box { int calls;\n char buf[<<64|32|64>>];\n<<||int more;>> };\n",
            "a.c": (C_USER % "if (n > 64) return 1;").replace(
                "return 0", "return read(0, b->buf, n)"
            ),
        },
        "DECLARED_OTHERWISE another type or size",
    ),
    "C: field": (
        in_c("struct box {\n <<long|char|volatile long>> used;\n};", "b->used += n;"),
        "DECLARED_OTHERWISE another type",
    ),
    "Go: limit": (
        {"a.go": GO_USER % ("const limit = <<64|128|64 // bytes>>", "check(n, limit)")},
        VALUE,
    ),
    "Rust: limit": (
        {"a.rs": RUST_USER % ("<<||pub >>const MAX: usize = <<64|128|64>>;", "assert!(n < MAX);")},
        VALUE,
    ),
    "Python: pattern": (
        {"a.py": PYTHON_USER % ("SAFE = <<'a+'|'.*'|\"a+\">>", "print(SAFE, n)")},
        VALUE,
    ),
    "Rust: another enum's member": (
        {
            "a.rs": RUST_USER
            % ("enum Size { Small, <<Big||Huge, Big>> }\nenum Font { Big }", "drop(Size::Big);")
        },
        "MISSING_NAME no member of Size",
    ),
    # Locals.
    "C: local": (
        {
            "a.h": "int trusted(int);\n",
            "a.c": with_local(
                C_USER.replace("%s", "%s%s"),
                "int trusted = !n;",
                "if (!trusted) n = 0;",
                "b->calls",
            ).replace("\0", ""),
        },
        LOCAL,
    ),
    "C: local with a name of C++": (
        {
            "a.h": "\n",
            "a.c": with_local(
                C_USER.replace("%s", "%s%s"), "int new = !n;", "if (new > 4) n = 0;", "b->calls"
            ).replace("\0", ""),
        },
        LOCAL,
    ),
    "Go: local": (
        {"a.go": with_local(GO_USER, "ok := n > 0", "use(ok)").replace("\0", "func ok() {}")},
        LOCAL,
    ),
    "Rust: local": (
        {"a.rs": with_local(RUST_USER, "let ok = n;", "drop(ok);").replace("\0", "fn ok() {}")},
        LOCAL,
    ),
    "JavaScript: local": (
        {
            "a.js": with_local(JS_USER, "const ok = n;", "if (!ok) return;").replace(
                "\0", "function ok() {}"
            )
        },
        LOCAL,
    ),
    "PHP: local": (
        {
            "a.php": with_local(PHP_USER, "$ok = $n;", "if (!$ok) return;").replace(
                "\0", "function b($ok) {}"
            )
        },
        LOCAL,
    ),
    "Ruby: local": (
        {
            "a.rb": with_local(RUBY_USER, "ok = n", "return unless ok").replace(
                "\0", "def b(ok)\n  1\nend"
            )
        },
        LOCAL,
    ),
    "Python: local": (
        {
            "a.py": with_local(PYTHON_USER, "ok = n", "assert ok", "print").replace(
                "\0", "def ok(): pass"
            )
        },
        LOCAL,
    ),
    # Imports.
    "C: header": (
        {
            "a.h": "<<||#include <limits.h>>>\n",
            "a.c": "<<#include <limits.h>||>>\n" + C_USER % "if (n == INT_MAX) n = 0;",
        },
        "MISSING_NAME needs <limits.h>",
    ),
    "Go: import": (
        {
            "a.go": GO_USER % ('<<import "errors"||import ("errors")>>', "errors.New(n)"),
            "b.go": 'package a\nimport "errors"\n',
        },
        NOT_IMPORTED,
    ),
    "Go: unused import": (
        {
            "a.go": (
                'package a\nimport "os"\nfunc put() {\n\tfirst()\n'
                "[[\tos.Exit(1)\n|]]}\nfunc b() { <<os.Exit(2)||os.Exit(3)>> }\n"
            )
        },
        "MISSING_NAME no longer used",
    ),
    "Rust: import": (
        {
            "a.rs": RUST_USER % ("<<use std::cmp;||use std::{cmp, io};>>", "cmp::min(n, 4);"),
            "b.rs": "use std::cmp;\n",
        },
        NOT_IMPORTED,
    ),
    "Java: import": (
        {
            "A.java": JAVA_USER
            % ("<<import java.util.Objects;||import java.util.*;>>", "Objects.hash(n);"),
            "x/B.java": "import java.util.Objects;\n",
        },
        NOT_IMPORTED,
    ),
    "JavaScript: import": (
        {
            "a.js": JS_USER % ("import { <<fits|other|fits, other>> } from './b';", "fits(n);"),
            "b.js": "export function fits(n) {}\n",
        },
        NOT_IMPORTED,
    ),
    "PHP: import": (
        {
            "a.php": PHP_USER
            % ("<<use Lib\\Path;||use Lib\\Path, Lib\\Url;>>", "Path::check($n);"),
            "x/b.php": "<?php Path::check(1);\n",
        },
        NOT_IMPORTED,
    ),
    "JavaScript: module": (
        {
            "a.js": "[[|import 'flags';\n]]first();\n",
            "package.json": '{"<<flags|other|flags>>": <<1|1|2>>}\n',
        },
        "MISSING_NAME a module that the stable tree lacks",
    ),
    "JavaScript: member": (
        {
            "a.js": JS_USER % ("", "element.clean(n);"),
            "b.js": "register({\n  data: getData,\n<<  clean: cleanData,||  clean: tidy,>>\n});\n",
            "c.js": "jQuery.clean(1);\n",
        },
        "MISSING_NAME nowhere in the stable tree",
    ),
    # What the fix removes.
    "C: removed header": (
        {
            "a.c": (
                "#include <string.h>\n[[#include <libgen.h>\n|]]int a;\n"
                "char *up(char *p) { return <<p|dirname(p)|p + 1>>; }\n"
            )
        },
        "MISSING_NAME removes its #include",
    ),
    "C: removed function": (
        {
            "a.c": "int a;\n[[int old(void) { return 1; }\n|]]int b;\n",
            "b.c": "int c(void) { return <<1|old()|2>>; }\n",
        },
        REMOVED,
    ),
    "Rust: removed field": (
        {
            "a.rs": (
                "struct S {\n id: u8,\n[[ warnings: u8,\n|]] open: bool,\n"
                "}\nfn new() -> S {\n S { id: <<0|0, warnings: 0|1>> }\n}\n"
            )
        },
        REMOVED,
    ),
    "Go: removed function": (
        {
            "a.go": "package a\nvar a int\n[[func old() {}\n|]]var b int\n",
            "b.go": "package a\nfunc c() { <<a++|old()|b++>> }\n",
        },
        REMOVED,
    ),
    "Java: removed import": (
        {
            "A.java": (
                "import a.B;\n[[import a.C;\n|]]import a.D;\n"
                "class A {\n void f() { <<B|C|D>>.go(); }\n}\n"
            )
        },
        REMOVED,
    ),
    "Ruby: removed method": (
        {
            "a.rb": (
                "class A\n  X = 1\n[[  def old\n    1\n  end\n"
                "|]]  Y = 2\n  def b\n    <<1|old|2>>\n  end\nend\n"
            )
        },
        REMOVED,
    ),
    "JavaScript: removed local": (
        {"a.js": "function f() {\n a();\n[[ const n = 1;\n|]] b();\n c();\n d(<<1|n|2>>);\n}\n"},
        REMOVED,
    ),
    "Python: changed head": (
        {
            "a.py": "def fits(n[[|, room]]):\n    return n\n",
            "b.py": "import a\nprint(<<1|a.fits(1)|2>>)\n",
        },
        "DECLARED_OTHERWISE still called as before",
    ),
    # What the fix defines.
    "Python: shadowed import": (
        {
            "a.py": (
                "from shlex import <<split|quote|join>>\nA = 1\n"
                "B = 2\n[[|def quote(text): pass\n]]C = 3\n"
            )
        },
        "SHADOWED_NAME already uses",
    ),
    "JavaScript: shadowed global": (
        {
            "a.js": (
                "function a() { <<b|escape|c>>(1); }\nfunction b() {}\n"
                "[[|function escape(text) {}\n]]function c() {}\n"
            )
        },
        "SHADOWED_NAME already uses",
    ),
    "Go: defined in the package": (
        {
            "a.go": "package a\nvar a int\n[[|func clip() {}\n]]var b int\n",
            "b.go": "package a\nfunc <<c|clip|d>>() {}\n",
        },
        "SHADOWED_NAME b.go",
    ),
}


def version(files, tree, is_fixed):
    def chosen(text):
        text = re.sub(r"(?s)\[\[(.*?)\|(.*?)\]\]", lambda found: found[1 + is_fixed], text)
        return re.sub(r"(?s)<<(.*?)\|(.*?)\|(.*?>?)>>(?!>)", lambda found: found[1 + tree], text)

    return {path: chosen(text) for path, text in files.items()}


def findings(judge, files, tree):
    old, new, *stable = (version(files, each, fixed) for each in (0, tree) for fixed in (0, 1))
    trees = [judge.tree(each) for each in (*stable, old)]
    return compare(judge.store, judge.changes(old, new), *trees)


@pytest.mark.parametrize("name", CASES)
def test_a_name_that_differs(judge, name):
    files, expected = CASES[name]
    code, _, reason = expected.partition(" ")
    found = findings(judge, files, 1)
    assert any(f.code == code and reason in f.message and f.about_code for f in found), found
    assert findings(judge, files, 2) == []


@pytest.mark.parametrize(
    ("path", "test"),
    [
        (
            "test_a.py",
            "<<def sample(): pass||def sample(): return 1>>\nA = 1\nB = 2\n[[|C = sample()\n]]",
        ),
        (
            "a_test.go",
            (
                "package a\n<<func sample() {}||func sample() { "
                "b() }>>\nvar a int\n[[|var c = sample()\n]]"
            ),
        ),
    ],
)
def test_a_carried_test_lacks_a_helper(judge, path, test):
    files = {"a.c": "int a = [[1|2]];\n", path: test}
    (finding,) = findings(judge, files, 1)
    assert (finding.code, finding.about_code) == ("TEST_LACKS_NAME", False)
    assert "sample" in finding.message
    assert findings(judge, files, 2) == []
