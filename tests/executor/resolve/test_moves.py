"""Code that the fix moves or deletes, and that the stable file words otherwise."""

from support.carrying import rules_of


def function(name, *body):
    return f"int {name}(Job *job)\n{{\n" + "".join(f"    {line}\n" for line in body) + "}\n\n"


THEIRS = function("size", "if (!job->end)", "    return 0;", "return job->end - job->start;")
OURS = function("size", "return job->last ? count_between(job->first, job->last) : 0;")
LOAD = function("load", "open_input(job, READ);", "read_header(job, 1);", "return read_body(job);")
SAVE = function("save", "open_output(job, WRITE);", "write_all(job, 1);", "return finish(job);")


def test_a_deleted_function_goes_in_any_wording(commit):
    carried = commit.file(LOAD + THEIRS + SAVE, LOAD + SAVE, LOAD + OURS + SAVE)
    assert (commit.text(carried), rules_of(carried)) == (LOAD + SAVE, {"drifted"})


def test_a_function_stays_if_the_fix_reuses_its_code(commit):
    inlined = SAVE.replace("return finish(job);", "return job->end - job->start;")
    assert commit.file(LOAD + THEIRS + SAVE, LOAD + inlined, LOAD + OURS + SAVE).conflicts


def test_a_function_stays_if_only_the_stable_file_still_calls_it(commit):
    user = function("report", "return size(job);")
    assert commit.file(THEIRS + LOAD + SAVE, LOAD + SAVE, OURS + LOAD + SAVE + user).conflicts


def test_a_moved_function_keeps_its_wording(commit):
    carried = commit.file(LOAD + SAVE + THEIRS, THEIRS + LOAD + SAVE, LOAD + SAVE + OURS)
    assert commit.text(carried) == OURS + LOAD + SAVE


def test_a_statement_that_was_never_here_does_not_arrive_with_moved_code(commit):
    mode = "job->mode = default_mode(job);"
    steps = "job->size = 0;", mode, "job->next = NULL;", "job->tries = 3;"
    copy = function("copy", mode, "return clone(job);")
    old = function("reset", *steps) + LOAD + SAVE + copy
    new = LOAD + SAVE.replace(
        "    write_all", "".join(f"    {s}\n" for s in steps) + "    write_all"
    )
    stable, result = (text.replace(f"    {mode}\n", "") for text in (old, new + copy))
    assert commit.text(commit.file(old, new + copy, stable)) == result


def test_a_name_that_is_a_member_here_is_not_renamed_to_its_owner(commit):
    old = function("show", "begin(log, job, 1);", "note(log, job->name);", "return end(job);")
    new = old.replace("return", "fail(log, job);\n    return")
    stable = old.replace("begin(log", "begin(conn").replace("note(log", "note(conn->log")
    assert b"fail(conn, job)" not in commit.read(commit.file(old, new, stable))


def test_two_names_that_lead_to_each_other_are_no_idiom(commit):
    def file(parameter, first):
        both = (each.replace("{\n", f"{{\n    {first}\n") for each in (LOAD, SAVE))
        return "".join(both).replace("Job *job)", parameter)

    old = file("Job *job)", "Pool *pool = job->pool;")
    stable = file("Pool *pool)", "Job *job = pool->job;")
    helper = function("limit", "Pool *pool = job->pool;", "return pool->limit;")
    new = old.replace("int save", helper + "int save")
    assert helper in commit.text(commit.file(old, new, stable))


def test_a_member_that_is_a_variable_in_one_function_stays_a_member_in_a_new_one(commit):
    old = function("load", "lock(job->pool, 1);", "fill(job->pool, 2);", "return done(job);") + SAVE
    stable = old.replace("job->pool", "pool").replace("load(Job *job", "load(Job *job, Pool *pool")
    helper = function("limit", "return limit_of(job->pool);")
    new = old.replace("int save", helper + "int save")
    stable = stable.replace("int save", "static int save") + "struct Job { Pool *pool; };\n"
    assert helper in commit.text(commit.file(old, new, stable))


def go_method(name, *body):
    lines = "".join(f"\t{line}\n" for line in body)
    return f"package spec\n\nfunc (s *Service) {name}(config Config) Options {{\n{lines}}}\n"


def test_a_method_is_found_in_the_one_file_that_has_the_names_it_needs(commit):
    steps = [f"options = append(options, with{each}(config.Get{each}()))" for each in "ABCDE"]
    first, added = "isolated := config.Isolation()", "options = append(options, withCwd(isolated))"
    old, new = (go_method("build", first, *steps, *e, "return options") for e in ([], [added]))
    linux = go_method("describe", "prepare(config)", *steps, "return options")
    windows = old.replace("build", "describe")
    stable = {"spec.go": go_method("other", "return nil"), "linux.go": linux, "windows.go": windows}
    carried = commit({"spec.go": old}, {"spec.go": new}, stable)
    assert commit.text(carried, "windows.go") == new.replace("build", "describe")
    assert commit.text(carried, "linux.go") == linux
    assert commit({"spec.go": old}, {"spec.go": new}, stable | {"linux.go": windows}).conflicts
