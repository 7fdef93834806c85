"""Imports merge as sets, and are then fitted to the code."""

import pytest

from support.carrying import rules_of


def go(imports, *body):
    listed = "".join(f'\t"{path}"\n' if path else "\n" for path in imports.split(" "))
    lines = "".join(f"\t{line}\n" for line in body)
    return f"package store\n\nimport (\n{listed})\n\nfunc Open(name string) {{\n{lines}}}\n"


TRIM, BASE = "name = strings.TrimSpace(name)", "name = filepath.Base(name)"
OPEN = "os.OpenFile(name, flags, mode)"

# Upstream before, upstream after, stable, and the result.
HEADERS = {
    "x.java": (
        "import a.Alpha;\nimport a.Newer;\nimport a.Zeta;\n",
        "import a.Alpha;\nimport a.Middle;\nimport a.Zeta;\n",
        "import a.Alpha;\nimport a.Beta;\nimport a.Older;\nimport a.Zeta;\n",
        "import a.Alpha;\nimport a.Beta;\nimport a.Middle;\nimport a.Older;\nimport a.Zeta;\n",
    ),
    "root.java": (
        "import jakarta.mail.Address;\nimport jakarta.mail.Flags;\n",
        "import jakarta.mail.Address;\nimport jakarta.mail.Flags;\nimport jakarta.mail.Part;\n",
        "import javax.mail.Address;\nimport javax.mail.Flags;\n",
        "import javax.mail.Address;\nimport javax.mail.Flags;\nimport javax.mail.Part;\n",
    ),
    "x.py": (
        "from typing import (\n    Any,\n    Self,\n)\n",
        "from typing import (\n    Any,\n    Final,\n    Self,\n)\n",
        "from typing import Any, Optional\n",
        "from typing import Any, Final, Optional\n",
    ),
    "x.ts": (
        "import { bare, join, newer } from './utils'\n",
        "import { join, newer, split } from './utils'\n",
        "import {\n  bare,\n  join,\n} from './utils'\n",
        "import {\n  join,\n  split,\n} from './utils'\n",
    ),
    "x.rs": (
        "use std::io::{Read, Seek};\n",
        "use std::io::{Read, Seek, Write};\n",
        "use std::io::{self, Read};\n",
        "use std::io::{self, Read, Write};\n",
    ),
    "nested.rs": (
        "use std::{\n    fs::File,\n    io::{self, Read, Seek},\n};\n",
        "use std::{\n    fs::{remove, File},\n    io::{self, Seek, Write},\n};\n",
        "use std::{\n    fs::File,\n    io::{self, Read},\n    net::{ Addr },\n};\n",
        "use std::{\n    fs::{remove, File},\n    io::{self, Write},\n    net::{ Addr },\n};\n",
    ),
    "nested-self.rs": (
        "use std::{fs, io::{self, Read, Seek}};\n",
        "use std::{fs, io::{self, Seek}};\n",
        "use std::{fs, io::{self, Read}};\n",
        "use std::{fs, io};\n",
    ),
    "to-a-list.rs": (
        "use std::io::{Read, Seek};\n",
        "use std::io::{Read, Seek, Write};\n",
        "use std::io::Read; // for load\n",
        "use std::io::{Read, Write}; // for load\n",
    ),
    "from-a-list.rs": (
        "use std::io::{Read, Seek, Write};\n",
        "use std::io::{Read, Seek};\n",
        "use std::io::{Read, Write};\n",
        "use std::io::Read;\n",
    ),
    "regrouped.rs": (
        "use std::fs;\nuse std::{env, io};\n",
        "use std::fs;\nuse std::io;\n",
        "use std::fs;\nuse std::env;\nuse std::io;\n",
        "use std::fs;\nuse std::io;\n",
    ),
    "lone.rs": (
        "use std::fs;\nuse std::io::{Read, Seek};\n",
        "use std::fs;\nuse std::io::{Read, Seek, Write};\n",
        "use std::fs;\nuse std::io::Error;\nuse std::io::Read;\n",
        "use std::fs;\nuse std::io::Error;\nuse std::io::Read;\nuse std::io::Write;\n",
    ),
    "x.rb": (
        "require 'cgi'\nrequire 'time'\n",
        "require 'time'\n",
        "require 'uri'\nrequire 'cgi'\n",
        "require 'uri'\n",
    ),
    "x.php": (
        "<?php\nuse App\\Alpha;\nuse App\\Newer;\n",
        "<?php\nuse App\\Alpha;\nuse App\\Newer;\nuse App\\Other;\n",
        "<?php\nuse App\\Alpha;\n",
        "<?php\nuse App\\Alpha;\nuse App\\Other;\n",
    ),
}


@pytest.mark.parametrize("path", HEADERS)
def test_imports_are_merged_as_a_set(commit, path):
    *versions, result = HEADERS[path]
    carried = commit.file(*versions, path)
    assert (commit.text(carried, path), rules_of(carried)) == (result, {"imports"})


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_import_goes_beside_ones_that_only_upstream_has(either, newline):
    old = go("os runtime strconv strings", TRIM, OPEN)
    new = go("os path/filepath runtime strconv strings", TRIM, BASE, OPEN)
    stable, result = go("os strings", TRIM, OPEN), go("os path/filepath strings", TRIM, BASE, OPEN)
    carried = either.file(old, new, stable.replace("\n", newline), "x.go")
    assert either.text(carried, "x.go") == result.replace("\n", newline)


def test_an_import_joins_its_own_group(commit):
    old, new = go("os sort  web.test/b", OPEN), go("os sort  web.test/a web.test/b", OPEN)
    carried = commit.file(old, new, go("os  web.test/c", OPEN), "x.go")
    assert commit.text(carried, "x.go") == go("os  web.test/a web.test/c", OPEN)


def test_the_import_that_the_new_code_needs_is_added(commit):
    other = "log(filepath.Dir(name))"
    old, new = (go("os path/filepath", other, *added, OPEN) for added in ((), (BASE,)))
    carried = commit({"x.go": old}, {"x.go": new}, {"x.go": go("os", OPEN), "y.go": old + "// y\n"})
    assert commit.text(carried, "x.go") == go("os path/filepath", BASE, OPEN)


def test_code_that_merges_cleanly_gets_its_import_too(commit):
    body = "\n\ndef clean(name):\n    name = name.strip()\n{}    return name\n".format
    old, new = ("import os\nimport re\n" + body(each) for each in ("", "    re.compile(name)\n"))
    stable = "import os\n" + body("")
    assert "import re" not in commit.text(
        commit.file(old, new, stable, "x.py", rules=False), "x.py"
    )
    assert commit.text(commit.file(old, new, stable, "x.py"), "x.py") == new


def test_an_import_of_what_the_tree_lacks_is_a_conflict(commit):
    body = "\n\ndef clean(name):\n    name = name.strip()\n{}    return name\n".format
    head = "import os\nfrom .checks import is_safe\n"
    old, new = (head + body(each) for each in ("", "    is_safe(name)\n"))
    checks = {"app/checks.py": "def is_safe(name):\n    pass\n"}
    stable = {"app/x.py": "import os\n" + body(""), "app/checks.py": "LIMIT = 1\n"}
    assert commit({"app/x.py": old} | checks, {"app/x.py": new}, stable).conflicts
    assert not commit({"app/x.py": old} | checks, {"app/x.py": new}, stable | checks).conflicts


def test_an_import_that_stable_code_still_uses_is_kept(commit):
    ours = "log(strings.ToLower(home), 1, 2)"
    old, new = go("os strings", OPEN, TRIM), go("os", OPEN)
    carried = commit.file(old, new, go("os strings", OPEN, TRIM, ours), "x.go")
    assert commit.text(carried, "x.go") == go("os strings", OPEN, ours)


def test_an_import_that_a_builtin_replaces_is_not_kept(commit):
    text = "import os\n{}\n\ndef count(n):\n    return range(n)\n\n\nLIMIT = {}\n".format
    shim = "from compat import range\n"
    carried = commit.file(text(shim, 1), text("", 1), text(shim, 2), "x.py")
    assert commit.text(carried, "x.py") == text("", 2)


def test_an_import_that_nothing_uses_now_is_dropped(commit):
    old, new = go("os web.test/strings", OPEN, TRIM), go("os", OPEN)
    carried = commit.file(old, new, go("os strings", OPEN, TRIM), "x.go")
    assert commit.text(carried, "x.go") == new


def test_a_name_that_another_import_has_taken_is_a_conflict(commit):
    old, new = go("os sort", OPEN), go("errors os sort", OPEN)
    assert not commit.file(old, new, go("io web.test/other", OPEN), "x.go").conflicts
    assert commit.file(old, new, go("io web.test/errors", OPEN), "x.go").conflicts


def names_from(*lists):
    return "".join(f"from toolkit import {names}\n" for names in lists)


# Upstream before, upstream after, stable, and the result.
HABITS = {
    "added last": (["zip, map"], ["zip, map, all"], ["zip, map, own"], ["zip, map, own, all"]),
    "after its neighbour": (
        ["zip, map, any"],
        ["zip, cut, map, any"],
        ["zip, own, map, any"],
        ["zip, cut, own, map, any"],
    ),
    "sorted with no regard to capitals": (
        ["add, Cell, zip"],
        ["add, Cell, Row, zip"],
        ["add, Cell, map, sum, zip"],
        ["add, Cell, map, Row, sum, zip"],
    ),
    "the statement that has its neighbours": (
        ["zip", "map, any"],
        ["zip", "map, any, cut"],
        ["zip", "map"],
        ["zip", "map, cut"],
    ),
    "a statement of its own": (["zip", "map"], ["zip", "map", "cut"], ["zip"], ["zip", "cut"]),
}


@pytest.mark.parametrize("habit", HABITS)
def test_imported_names_keep_the_order_that_the_file_has(commit, habit):
    *versions, result = (names_from(*lists) for lists in HABITS[habit])
    assert commit.text(commit.file(*versions, "x.py"), "x.py") == result


def test_a_name_that_only_upstream_uses_elsewhere_is_no_longer_imported(commit):
    text = "import {{ {} }} from './limits'\n\nexport const first = {}\n{}".format
    other = "\n\n\nexport const second = WIDE\n"
    old, new = (text("NARROW, WIDE", value, other) for value in ("WIDE", "NARROW"))
    carried = commit.file(old, new, text("NARROW, WIDE", "WIDE", "\n\n\n"), "x.ts")
    assert commit.text(carried, "x.ts") == text("NARROW", "NARROW", "\n\n\n")


def test_an_import_goes_to_its_sorted_place_in_its_own_group(commit):
    def file(standard, own):
        return go(f"{standard}  " + " ".join(f"shop.test/{each}" for each in own.split()), OPEN)

    old = file("bytes errors io os", "v2/cart v2/price v2/stock v2/user")
    new = file("bytes errors io os sort", "v2/cart v2/price v2/stock v2/user")
    stable, result = (
        file(standard, "cart price stock user")
        for standard in ("bytes errors io log", "bytes errors io log sort")
    )
    body = OPEN + "\n\tsort.Strings(names)"
    carried = commit.file(old, new.replace(OPEN, body), stable, "x.go")
    assert commit.text(carried, "x.go") == result.replace(OPEN, body)


@pytest.mark.parametrize(
    ("upstreams_user", "package"), [("", "time"), ("B.java", "util"), ("vendor/B.java", "time")]
)
def test_a_class_is_imported_from_the_package_that_it_had(commit, upstreams_user, package):
    def file(imports, call):
        body = f"class A {{\n  void run() {{\n    {call}\n  }}\n}}\n"
        return f"import org.shop.Cart;\n{imports}\n{body}"

    moved, older = "import org.shop.util.Clock;\n", "import org.shop.time.Clock;\n"
    base = {"A.java": file("", "go(1);")} | ({upstreams_user: older} if upstreams_user else {})
    stable = {"A.java": file("import org.shop.Zone;\n", "go(1);"), "B.java": older}
    carried = commit(base, {"A.java": file(moved, "go(Clock.now());")}, stable)
    assert f"import org.shop.{package}.Clock;".encode() in commit.read(carried, "A.java")


def test_an_import_under_another_root_stays_in_its_group(commit):
    def file(own, *body):
        return go(f"bytes fmt os  {own}web.test/sys", *body)

    old = file("web.test/rpc ", "load(1)")
    new = file("corp.test/v2/user web.test/rpc ", "load(user.Name)")
    stable = {"x.go": file("", "load(1)"), "y.go": go("corp.test/user", "user.Load()")}
    carried = commit({"x.go": old}, {"x.go": new}, stable)
    assert commit.text(carried, "x.go") == file("corp.test/user ", "load(user.Name)")
