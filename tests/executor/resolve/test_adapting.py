"""Merging inside a statement, placing by dependencies, idioms, and the least conflicts."""

import pytest

from backporter_executor.resolve.code.writing import write
from backporter_executor.resolve.rules import place_edits
from support.carrying import rules_of


def in_function(*lines):
    body = "".join(f"    {line}\n" for line in lines if line)
    return f"int run(struct job *job, int size)\n{{\n    prepare(job, DEFAULT_FLAGS);\n{body}}}\n"


def in_script(line):
    return (
        f"function run(job, size) {{\n  prepare(job, DEFAULT_FLAGS);\n  {line}\n  end(job);\n}}\n"
    )


# Upstream before, upstream after, stable, and the result or None.
STATEMENTS = {
    "another callee": (
        "if (length(job) < size) stop();",
        "if (length(job) < size + 1) stop();",
        "if (job.length < size) stop();",
        "if (job.length < size + 1) stop();",
    ),
    "another bound": (
        "if (job.used < size) stop();",
        "if (job.used <= size) stop();",
        "if (job.used < size - 1) stop();",
        None,
    ),
    "an argument after a missing one": (
        "send(job, size, event);",
        "send(job, size, event, true);",
        "send(job, size);",
        "send(job, size, true);",
    ),
    "two arguments at one place": (
        "send(job, size);",
        "send(job, size, 1);",
        "send(job, size, 2);",
        None,
    ),
    "an argument after none": ("send(job);", "send(job, true);", "send();", None),
    "a last comma": (
        "send(job, size);",
        "send(job, size, 1);",
        "send(job, size,);",
        "send(job, size, 1,);",
    ),
    "a test like one that differs": (
        'if (tag == "form" || isLink(job)) stop();',
        'if (tag == "form" || isLink(job) || tag == "base") stop();',
        'if (tag == "FORM" || isLink(job)) stop();',
        None,
    ),
    "another spelling": (
        "mkdir(job, 0o711);",
        "mkdir(job, 0o700);",
        "mkdir(job, 0711);",
        "mkdir(job, 0o700);",
    ),
    "another value": ("mkdir(job, 0o711);", "mkdir(job, 0o700);", "mkdir(job, 0o600);", None),
    "an argument after one that is longer here": (
        "send(job, body);",
        "send(job, body, true);",
        "send(job, body[0]);",
        "send(job, body[0], true);",
    ),
    "a part of the fix that is here already": (
        "if (!job.settings.user) stop();",
        "if (!job.state.login || size > 0) stop();",
        "if (!job.state.login) stop();",
        "if (!job.state.login || size > 0) stop();",
    ),
    "neighbours in a list of words": (
        'allow("cite,href,src,map,link");',
        'allow("cite,href,src,link");',
        'allow("cite,href,src,map");',
        'allow("cite,href,src");',
    ),
    "other parts of a pattern": (
        r"var safe = /^\s*(http|ftp|blob):|data:/;",
        r"var safe = /^\s*((http|ftp|blob):|data:)/;",
        r"var safe = /^\s*(http|ftp):|data:/;",
        r"var safe = /^\s*((http|ftp):|data:)/;",
    ),
    "one part of a pattern": (
        r"var safe = /^\s*(http|ftp|blob):|data:/;",
        r"var safe = /^\s*(http|ftp):|data:/;",
        r"var safe = /^\s*(http|ftp|file):|data:/;",
        None,
    ),
}


@pytest.mark.parametrize("case", STATEMENTS)
def test_a_statement_is_merged_where_the_changes_are_apart(commit, case):
    *versions, result = STATEMENTS[case]
    carried = commit.file(*map(in_script, versions), "x.js")
    if result:
        assert commit.text(carried, "x.js") == in_script(result)
    else:
        assert carried.conflicts


READ, COPY = "size = read_size(job->input);", "copy(job->buffer, job->input, size);"
AFTER = "static int first_count;\nstatic int second_count;\nstatic int third_count;\n\n"
CHECK = "if (size > job->limit) return -1;"


@pytest.mark.parametrize(
    ("added", "ours", "is_settled"),
    [
        (CHECK, "job->count = 0;", True),
        (CHECK, "peek(job->input, size);", True),
        (CHECK, "size += HEADER;", False),
        (CHECK, "adjust(&size);", False),
        (CHECK, "job->limit = 0;", False),
        (CHECK, "if (size >= job->limit) return -2;", False),
        ("job->flags = 0;", "job->count = 0;", True),
        ("job->flags = 0;", "publish(job);", False),
    ],
)
def test_an_insertion_goes_among_stable_code_by_what_it_uses(commit, added, ours, is_settled):
    carried = commit.file(*(in_function(READ, line, COPY) for line in ("", added, ours)))
    if is_settled:
        assert commit.text(carried) == in_function(READ, added, ours, COPY)
        assert "dependencies" in rules_of(carried)
    else:
        assert carried.conflicts


def test_a_check_goes_after_the_stable_code_that_sets_its_variable(commit):
    ours = "size = job->header.count * WIDTH;"
    carried = commit.file(
        in_function(READ, COPY), in_function(READ, CHECK, COPY), in_function(ours, COPY)
    )
    assert commit.text(carried) == in_function(ours, CHECK, COPY)


def test_removed_code_may_lack_a_statement_but_not_have_another(commit):
    old, new = in_function(READ, "count_use();", COPY), in_function("fill(job);")
    assert commit.text(commit.file(old, new, in_function(READ, COPY))) == new
    assert commit.file(old, new, in_function(READ, "lock(job->owner);", COPY)).conflicts


def test_a_moved_statement_that_was_never_here_does_not_turn_up(commit):
    def moved(*lines):
        helper = in_function(*lines).replace("run", "load").replace("prepare", "begin")
        return helper + "\n" + AFTER + in_function("load(job, size);")

    lines = READ, "count_use(job->owner);", COPY
    old, stable = AFTER + in_function(*lines), AFTER + in_function(READ, COPY)
    assert commit.text(commit.file(old, moved(*lines), stable)) == moved(READ, COPY)


@pytest.mark.parametrize(("ours", "goes"), [("int n = size;", True), ("verify(job, 0);", False)])
def test_a_deleted_block_takes_its_own_variables_with_it(commit, ours, goes):
    old, stable = (in_function("if (job->old) {", READ, line, COPY, "}") for line in ("", ours))
    carried = commit.file(old, in_function(), stable)
    assert commit.text(carried) == in_function() if goes else carried.conflicts


def test_an_expression_is_found_in_another_statement_if_it_is_there_once(commit):
    size, bounded = "job->size - HEADER * 2", "job->size - HEADER * 2 - 1"
    old, new = (in_function(f"copy(out, in, {each});") for each in (size, bounded))
    ours = "if (pool_append(&job->pool, next_block(job, FIRST, LAST), {}, 0) != OK) goto fail;"
    carried = commit.file(old, new, in_function(ours.format(size)))
    assert commit.text(carried) == in_function(ours.format(bounded))
    assert commit.file(old, new, in_function(*[ours.format(size)] * 2)).conflicts
    assert commit.file(old, new, in_function(ours.format(f"8 * {size}"))).conflicts


def test_a_condition_is_not_nested_in_itself(commit):
    wrapped = "if (job->whole) {", f"    {READ}", f"    {COPY}", "}"
    old, new = in_function(READ, COPY, "return 0;"), in_function(*wrapped, "return 0;")
    stable = new.replace("    ", "  ")
    carried = commit.file(old, new, stable)
    assert carried.conflicts or commit.text(carried) == stable
    other = in_function(READ, COPY, "return 0;").replace("    ", "  ")
    assert commit.text(commit.file(old, new, other)) == stable


def with_failures(first, second, third=""):
    checks = zip(("!job->name", "!job->input", "size < 0"), (first, second, third), strict=True)
    return in_function(*(f"if ({test})\n        {call};" for test, call in checks if call))


FAILURES = 'fail(job, "no name")', 'fail(job->owner, "no input in %s", job->name)'
REPORTS = 'report(job->user, "no name")', 'report(job->owner->user, "no input in %s", job->name)'


def test_an_idiom_is_applied_with_its_arguments(either):
    new = with_failures(*FAILURES, 'fail(job, "size %d", size)')
    carried = either.file(with_failures(*FAILURES), new, with_failures(*REPORTS))
    assert either.text(carried) == with_failures(*REPORTS, 'report(job->user, "size %d", size)')
    assert "upstream's fail is report($0->user, ...) here" in carried.adaptations[0].message


@pytest.mark.parametrize(
    ("second", "added"),
    [
        ('report(job->owner->peer, "no input in %s", job->name)', 'fail(job, "size")'),
        (REPORTS[1], 'fail(size ? job : 0, "size")'),
    ],
    ids=["the witnesses disagree", "the argument is an expression"],
)
def test_an_unsure_idiom_is_no_rename_either(commit, second, added):
    old, new = with_failures(*FAILURES), with_failures(*FAILURES, added)
    carried = commit.file(old, new, with_failures(REPORTS[0], second))
    assert added.encode() in commit.regions(carried)[0].theirs[-1]


def test_a_conflict_holds_only_the_lines_that_the_fix_changes(commit):
    def steps(name, limit):
        lines = [f"{name}_{n}(job, {n});" for n in range(20)]
        return in_function(*lines[:10], f"job->limit = {limit};", *lines[10:])

    versions = steps("stage", 100), steps("stage", 50), steps("phase", 70)
    assert len(commit.regions(commit.file(*versions, rules=False))[0].ours) == 21
    (sides,) = commit.regions(commit.file(*versions))
    assert [sides.base, sides.theirs, sides.ours] == [
        [b"    job->limit = %d;\n" % limit] for limit in (100, 50, 70)
    ]


def test_a_statement_that_moves_past_a_block_with_a_twin_leaves_the_block_alone(commit):
    def opening(failure, early, late):
        branch = "if (!job->path) {", "    warn(job);", f"    return {failure};", "}"
        twin = in_function(*branch).replace("run", "twin")
        return twin + in_function(early, *branch, late, "use(job);")

    free = "release(job->name);"
    old, new = opening("NULL", free, ""), opening("NULL", "", free)
    assert commit.text(commit.file(old, new, opening("-1", free, ""))) == opening("-1", "", free)


def test_a_variable_that_is_reached_through_another_here_is_so_in_the_fix(either):
    def settings(root, *names):
        return in_function(*(f"{root}->info.{name} = job->{name};" for name in names))

    old, new = settings("data", "port", "host"), settings("data", "port", "host", "path")
    carried = either.file(old, new, settings("job->data", "port", "host"))
    assert either.text(carried) == settings("job->data", "port", "host", "path")


def test_an_idiom_is_applied_to_a_fix_that_merges_cleanly(commit):
    def checks(calls, added=""):
        return with_failures(*calls) + AFTER + in_function(READ, added, COPY).replace("run", "load")

    versions = checks(FAILURES), checks(FAILURES, 'fail(job, "size");'), checks(REPORTS)
    assert 'fail(job, "size")' in commit.text(commit.file(*versions, rules=False))
    assert commit.text(commit.file(*versions)) == checks(REPORTS, 'report(job->user, "size");')
    header = {"x.h": "void fail(struct job *job, const char *text, ...);\n"}
    old, new, stable = ({"x.c": '#include "x.h"\n' + text} for text in versions)
    assert 'fail(job, "size")' in commit.text(commit(old | header, new, stable | header))


def test_a_statement_that_the_fix_deletes_need_not_be_here(commit):
    def steps(line, last):
        return in_function(READ, line, COPY, last)

    old, new = steps("job->is_trusted = 1;", ""), steps("", "seal(job);")
    assert commit.text(commit.file(old, new, steps("", ""))) == new
    assert commit.file(old, new, steps("job->is_trusted = size > 0;", "")).conflicts


def test_a_small_function_is_known_under_another_name_by_its_place(commit):
    def script(name, test):
        between = f"function {name}(root, path) {{\n  return {test};\n}}\n"
        return in_script("") + between + in_script("").replace("run", "stop")

    old, new = (script("isInside", f"path.startsWith({x})") for x in ("root", "root + '/'"))
    carried = commit.file(old, new, script("isBelow", "path.beginsWith(root)"), "x.js")
    assert commit.text(carried, "x.js") == script("isBelow", "path.beginsWith(root + '/')")


def test_an_overload_with_other_parameters_is_known_by_its_body(commit):
    def overloads(more, test):
        body = (
            f"if ({test}) {{\n      return text;\n    }}\n    out.append(text, 0, text.length());"
        )
        return (
            "class Text {\n  String fill(String text) {\n    return fill(text, null);\n  }\n\n"
            f"  String fill(String text, Writer out{more}) {{\n    {body}\n"
            "    return out.toString();\n  }\n}\n"
        )

    old, new = (overloads(", int depth", f"{x}text.indexOf('#') < 0") for x in ("", "!ok || "))
    carried = commit.file(old, new, overloads("", "text.indexOf('$') < 0"), "x.java")
    assert commit.text(carried, "x.java") == overloads("", "!ok || text.indexOf('$') < 0")


def test_two_words_are_never_written_as_one(commit):
    old = in_function("for (auto& each : job->owner->map) {", "  send(job, each);", "}")
    new = in_function(
        "auto map = job->owner->map;", "for (auto& each : *map) {", "  send(job, each);", "}"
    )
    carried = commit.file(old, new, old.replace("each : ", "each:"), "x.cc")
    assert "".join(commit.text(carried, "x.cc").split()) == "".join(new.split())
    assert "auto map" in commit.text(carried, "x.cc")


@pytest.mark.parametrize("gap", ["", " // "], ids=["joined", "in a comment"])
def test_a_result_that_does_not_read_back_is_a_conflict(commit, monkeypatch, gap):
    def careless(draft, style):
        passage = write(draft, style)
        return passage._replace(code=passage.code.replace("int limit", f"int{gap}limit"))

    new = in_function(READ, "int limit = 1;", COPY)
    versions = in_function(READ, COPY), new, in_function(READ, COPY.replace("copy", "move"))
    assert not commit.file(*versions).conflicts
    monkeypatch.setattr(place_edits, "write", careless)
    assert commit.file(*versions).conflicts


def test_a_body_with_no_braces_here_gets_them_with_its_second_statement(commit):
    def failing(*body):
        return in_function(READ, "if (size < 0) {", *(f"    {x}" for x in body), "}", COPY)

    old, new = (failing("count_failure();", *x, "return -1;") for x in ((), ["release(job);"]))
    carried = commit.file(old, new, in_function(READ, "if (size < 0)", "    return -1;", COPY))
    assert commit.text(carried) == failing("release(job);", "return -1;")


def test_an_edit_to_one_of_two_namesakes_does_not_land_in_a_third_function(commit):
    def methods(second, test):
        one = "  boolean allows() {\n    return true;\n  }\n"
        return (
            f"class Gate {{\n{one}  boolean {second}(User user) {{\n    return {test};\n  }}\n}}\n"
        )

    old, new = (methods("allows", f"user.level {sign} LEVEL") for sign in (">=", ">"))
    stable = methods("bills", "user.level >= LEVEL && open")
    assert commit.file(old, new, stable, "x.java").conflicts


def test_an_idiom_may_wrap_a_string_in_place_of_its_prefix(commit):
    def checks(spelling, *texts):
        return with_failures(*(f"fail(job, {spelling.format(each)})" for each in texts))

    texts = "no name", "no input", "no size"
    theirs, ours = 'L"{}"', 'TEXT("{}")'
    versions = checks(theirs, *texts[:2]), checks(theirs, *texts), checks(ours, *texts[:2])
    assert commit.text(commit.file(*versions)) == checks(ours, *texts)


@pytest.mark.parametrize(("here", "called"), [("lib_text_equal", "lib_"), ("my_text_equal", "")])
def test_a_function_takes_the_prefix_that_its_kin_have_here(commit, here, called):
    def file(prefix, last, added=""):
        return in_function(f"{prefix}text_starts(job->name, PREFIX, size);", added, last)

    old, new = file("", COPY), file("", COPY, "text_equal(job->name, ROOT);")
    other = in_function(f"{here}(job->owner, ADMIN);").replace("run", "owns")
    header = {"x.h": "int text_equal(const char *one, const char *other);\n"}
    carried = commit({"x.c": old}, {"x.c": new}, {"x.c": file("lib_", COPY) + other} | header)
    added = f"{called}text_equal(job->name, ROOT);"
    assert commit.text(carried) == file("lib_", COPY, added) + other


@pytest.mark.parametrize(("name", "result"), [("compression_level", "long"), ("size", "short")])
def test_a_new_field_has_the_type_of_its_namesake_here(commit, name, result):
    def file(kind, *fields):
        link = "".join(f"    {each};\n" for each in ("int socket", "char *host", *fields))
        options = f"struct options {{\n    int tries;\n    {kind} {name};\n}};\n"
        return f"{options}\nstruct link {{\n{link}}};\n"

    old, new = file("short", "int port"), file("short", "int port", f"short {name}")
    carried = commit.file(old, new, file("long", "char port"))
    assert commit.text(carried) == file("long", "char port", f"{result} {name}")


def test_a_last_step_stays_next_to_the_return(commit):
    def file(*steps):
        return in_function(READ, COPY, *steps, "return size;")

    carried = commit.file(file(), file("release(scratch);"), file("job->count = 0;"))
    assert commit.text(carried) == file("job->count = 0;", "release(scratch);")


def test_a_string_is_changed_inside_a_longer_one(commit):
    def file(statement):
        return (
            f"def header(key, path)\n  check_key(key, STRICT)\n  {statement}\n  emit(line)\nend\n"
        )

    text = "#{path}; #{expiry}; #{secure}"
    theirs, ours = 'line = "#{key}=" "@"', 'append_to(buffer[0], escape(key) + "=#{host}; @")'
    old, stable = (file(each.replace("@", text)) for each in (theirs, ours))
    carried = commit.file(old, old.replace("secure}", "secure}; #{site}"), stable, "x.rb")
    assert commit.text(carried, "x.rb") == stable.replace("secure}", "secure}; #{site}")


def test_a_clean_merge_is_reworded_before_an_import_is_borrowed(commit):
    def file(module, logger, added=""):
        calls = "".join(f'\t{logger}.Infof("step {n} of %s", name)\n' for n in (1, 2))
        close = f"func Close(name string) {{\n\tflush(name)\n{added}\trelease(name)\n}}\n"
        head = f'package p\n\nimport (\n\t"{module}"\n)\n'
        return f"{head}\nfunc Open(name string) {{\n{calls}}}\n\n{close}"

    theirs, ours = ("shop.test/log", "log.L"), ("logs.test/plain", "plain")
    added = '\t{}.Infof("closed %s", name)\n'
    versions = file(*theirs), file(*theirs, added.format("log.L")), file(*ours)
    user = {"y.go": 'package p\n\nimport "shop.test/log"\n\nvar root = log.L\n'}
    old, new, stable = ({"x.go": text} for text in versions)
    carried = commit(old | user, new, stable | user)
    assert commit.text(carried, "x.go") == file(*ours, added.format("plain"))


@pytest.mark.parametrize("other_branch", ["", "#else\n    refuse(job);\n"])
def test_an_insertion_goes_inside_an_if_around_the_whole_body(commit, other_branch):
    def guarded(text):
        return text.replace("{\n", "{\n#ifdef JOBS\n").replace("}\n", f"{other_branch}#endif\n}}\n")

    old, new = in_function(READ, COPY), in_function(READ, COPY, "wipe(job->input, size);")
    carried = commit.file(old, new, guarded(old))
    assert carried.conflicts if other_branch else commit.text(carried) == guarded(new)
