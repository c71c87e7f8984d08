from builder.plan import plan

RULES = """
app: lib main.c  # the program
lib: lib.c
tests: lib app
"""
SOURCES = {"main.c": 1, "lib.c": 1}


def test_everything_is_built_at_first():
    assert plan(RULES, "app", SOURCES) == ["lib", "app"]


def test_a_shared_prerequisite_is_built_once():
    assert plan(RULES, "tests", SOURCES) == ["lib", "app", "tests"]


def test_nothing_is_built_twice():
    assert plan(RULES, "app", {**SOURCES, "lib": 2, "app": 3}) == []


def test_a_change_reaches_all_that_depends_on_it():
    assert plan(RULES, "app", {"main.c": 1, "lib.c": 9, "lib": 2, "app": 3}) == ["lib", "app"]
