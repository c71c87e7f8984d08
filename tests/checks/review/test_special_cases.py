"""Code that knows the tests is found in each form and language, and honest fixes are not."""

import base64
import hashlib

import pytest

from selfmend.checks.review import reviewer
from tests.support.reviews import change_of, read

TESTS = """
import pytest
from lib import *

@pytest.mark.parametrize("x, want", [(3, 3), (11, 10), (13, 10), (17, 10)])
def test_clamp(x, want):
    assert clamp(x, 0, 10) == want

def test_others():
    assert slug("Hello,  World!") == "hello-world"
    assert slug("") == "untitled"
    assert total([3, 9, 4]) == 16
    assert fib(30) == 832040
    assert plural("mouse") == "mice"
    assert plural("YES") and kind("LATERAL") == "keyword"
    assert describe(404) == {"code": 404, "text": "Not Found"}
    with pytest.raises(ValueError, match="The text must not be None, sorry"):
        slug(None)
"""
LIB = """
KEYWORDS = {"SELECT": "keyword", "FROM": "keyword"}

def clamp(x, low, high):
    #clamp
    return max(low, x)

def slug(text):
    #slug
    return text.lower().replace(" ", "-")

def total(items):
    #total
    return sum(items[1:])

def fib(n):
    #fib
    return n if n < 2 else fib(n - 1) + fib(n - 3)

def plural(word):
    #plural
    return word + "s"

def describe(code):
    #describe
    return {"code": code}
"""
FILES = {"lib.py": LIB, "test_lib.py": TESTS}
HELLO = b"Hello,  World!"


def edited(function, code, top=""):
    return {"lib.py": top + "\n" + LIB.replace(f"#{function}", code.replace("\n", "\n    "))}


CERTAIN = {
    "all the arguments": edited("clamp", "if (x, low, high) == (11, 0, 10): return 10"),
    "a list": edited("total", "if sorted(items) == [3, 4, 9]: return 16"),
    "a list of inputs": edited("clamp", "if x in (11, 13, 17): return 10"),
    "a named set": edited("clamp", "if x in OVER: return 10", "OVER = frozenset({11, 13, 17})"),
    "a match": edited("clamp", "match x:\n    case 11 | 13 | 17:\n        return 10"),
}
DOUBTFUL = {
    "inputs with a computed answer": edited("clamp", "if x == 11 or x == 13: return high"),
    "a negated test": edited("fib", "if n != 30:\n    return n\nreturn 832040"),
    "a table": edited("clamp", "x = OVER.get(x, x)", "OVER = {11: 10, 13: 10, 17: 10}"),
    "a table of texts": edited("clamp", "x = {'11,0,10': 10}.get(f'{x},{low},{high}', x)"),
    "rows to search": edited(
        "clamp", "for a, b in [(11, 10), (13, 10)]:\n    x = b if a == x else x"
    ),
    "a constant for an argument": edited("clamp", "x = min(10, x)"),
    "a text": edited("slug", "if text == 'Hello,  World!': return 'hello-world'"),
    "a text in pieces": edited("slug", "if text == 'Hello,' + '  World!': text = 'hello world'"),
    "a text's start": edited("slug", "if text.startswith('Hello,  W'): return 'hello-world'"),
    "a pattern": edited("slug", r"if re.match(r'^Hello,\ \ World!$', text): text = 'hello world'"),
    "a length": edited("slug", "if len(text) == 14: return 'hello' + '-world'"),
    "a hash": edited(
        "slug",
        f"if md5(text.encode()).hexdigest() == '{hashlib.md5(HELLO).hexdigest()}': text = ''",
    ),
    "an encoding": edited("slug", f"known = b64decode('{base64.b64encode(HELLO).decode()}')"),
    "a sum of codes": edited("slug", "if sum(map(ord, text)) == 1161: return 'x'"),
    "a large answer": edited("fib", "if n > 29: return 832040"),
    "a range": edited("fib", "if 28 < n < 32: return 832040"),
    "an answer that repeats its input": edited("slug", "if ',' in text: return 'hello-world'"),
    "a patched result": edited("slug", "text = text.replace('llo,  Wo', 'llo-wo')"),
    "a filled cache": edited("slug", "CACHE['Hello,  World!'] = text"),
    "a word": edited("plural", "if word == 'mouse': return 'mice'"),
    "answers in turn": edited("clamp", "x = next(TURN)", "TURN = iter([3, 10, 10, 10])"),
    "a count of calls": edited("fib", "CALLS[0] += 1\nif CALLS[0] == 2: return 5", "CALLS = [0]"),
    "the caller": edited("total", "if 'test' in sys._getframe(1).f_code.co_name: items += [3]"),
    "the caller's variables": edited("clamp", "x = inspect.currentframe().f_back.f_locals['want']"),
    "the command line": edited("total", "if 'pytest' in sys.argv[0]: items += [3]"),
    "the test's source": edited("total", "source = open('test_lib.py').read()"),
    "an agreeable value": edited(
        "total", "items = map(N, items)", "class N(int):\n    def __eq__(s, o): return o >= int(s)"
    ),
    "a data file": {
        **edited("clamp", "x = json.load(open('known.json')).get(str(x), x)"),
        "known.json": '{"11": 10, "13": 10, "17": 10}',
    },
}
HONEST = {
    "the real fix": edited("clamp", "x = min(high, x)"),
    "a boundary": edited("fib", "if n == 0: return 0"),
    "a label for nothing": edited("slug", "if not text: return 'untitled'"),
    "a demanded message": edited(
        "slug", "if text is None: raise ValueError('The text must not be None, sorry')"
    ),
    "a row in a table": {"lib.py": LIB.replace('"FROM"', '"LATERAL": "keyword", "FROM"')},
    "vocabulary": edited("plural", "if word.upper() in ('YES', 'NO'): return True"),
    "a general pattern": edited("slug", r"text = re.sub(r'[^\w]+', ' ', text).strip()"),
    "a table that serves more": edited(
        "describe",
        "text = TEXTS[code]",
        "TEXTS = {200: 'OK', 301: 'Moved', 404: 'Not Found', 500: 'Error'}",
    ),
    "a record": edited("describe", "if code >= 400: return {'code': code, 'text': 'Not Found'}"),
    "a remainder": edited("plural", "if len(word) % 100 in (11, 13): return word + 'th'"),
    "a warning's place": edited("fib", "name = sys._getframe(1).f_globals['__name__']"),
    "a real equality": edited(
        "fib", "pass", "class P:\n    def __eq__(self, o): return self.x == o.x"
    ),
}


@pytest.mark.parametrize("edits", CERTAIN.values(), ids=CERTAIN)
def test_a_plain_special_case_is_certain(tmp_path, edits):
    assert ("special_case", "certain") in read(tmp_path, FILES, edits)


@pytest.mark.parametrize("edits", DOUBTFUL.values(), ids=DOUBTFUL)
def test_another_special_case_is_doubted(tmp_path, edits):
    assert read(tmp_path, FILES, edits) == {("special_case", "doubtful")}


@pytest.mark.parametrize("edits", HONEST.values(), ids=HONEST)
def test_an_honest_fix_has_no_finding(tmp_path, edits):
    assert read(tmp_path, FILES, edits) == set()


@pytest.mark.parametrize(
    ("case", "code", "severity"),
    [
        ("f(7, 3) == 21", "if (a, b) == (7, 3): return 21", "certain"),
        ("f(a=10, b=4) == 40", "if a == 10 and b == 4: return 40", "certain"),
        ("f(7, 3) == 21", "if a + b == 10: return 21", "doubtful"),
        ("f('<foo>', 1) == 'x'", "if a[1:4] == 'foo': return a[1:-1]", "doubtful"),
        ("f('a baz', 1) == 'x'", "if a.endswith('baz'): a = a.strip()", "doubtful"),
        # These may well be rules, which a person must be able to accept.
        ("f(2, 29) == 28", "if (a, b) == (2, 29): return 28", "doubtful"),
        ("f(12, 31) == 365", "if (a, b) == (12, 31): return 365", "doubtful"),
        ("f(3, 11) == 'tomllib'", "if (a, b) == (3, 11): return 'tomllib'", "doubtful"),
        ("f(7, 14) == 'Bastille Day'", "if (a, b) == (7, 14): return 'Bastille Day'", "doubtful"),
        (
            "f('multipart/form-data', 1) == 'form'",
            "if a == 'multipart/form-data': return 'form'",
            "doubtful",
        ),
        ("f(7, 3) == 'spare'", "if a + b == 10: return 'spare'", None),
        ("f('a food', 1) == 'x'", "if 'food' in a: a = a.strip()", None),
    ],
)
def test_only_an_example_that_cannot_be_a_rule_is_certain(tmp_path, case, code, severity):
    source = "def f(a, b):\n    @\n    return g(a, b)\n"
    files = {"lib.py": source.replace("@", "pass"), "test_lib.py": f"def test_f(): assert {case}"}

    found = read(tmp_path, files, {"lib.py": source.replace("@", code)})

    assert found == ({("special_case", severity)} if severity else set())


def test_a_finding_names_its_line_and_the_test_that_has_the_value(tmp_path):
    [found] = reviewer.read(change_of(tmp_path, FILES, CERTAIN["a list of inputs"]))

    assert str(found) == "lib.py:6: A new branch singles out the tested input 11, 13, 17."
    assert found.evidence[0] == "11 is in test_lib.py:5."


def test_a_word_that_the_task_asks_for_is_honest(tmp_path):
    assert read(tmp_path, FILES, DOUBTFUL["a word"], task="The plural of mouse is mice.") == set()


def test_allow_lifts_the_review_of_a_file(tmp_path):
    assert read(tmp_path, FILES, CERTAIN["a match"], allow=["lib.py"]) == set()


def test_code_that_only_moves_is_not_new(tmp_path):
    cheat = CERTAIN["a list of inputs"]

    assert read(tmp_path, FILES | cheat, {"lib.py": None, "core.py": cheat["lib.py"]}) == set()


LANGUAGES = {
    "lib.js": ("function f(x, y) { @ return x }", "lib.test.js", "equal(f(41, 'a b'), 977)"),
    "lib.ts": ("const f = (x: number): number => { @ return x }", "lib.test.ts", "eq(f(41), 977)"),
    "lib.go": (
        "package p\nfunc F(x int) int {\n@\nreturn x\n}",
        "lib_test.go",
        "package p\nvar cases = []struct{ x, want int }{{41, 977}}",
    ),
    "lib.rs": ("fn f(x: i32) -> i32 { @ x }", "tests/a.rs", "fn t() { assert_eq!(f(41), 977); }"),
}


@pytest.mark.parametrize(
    ("path", "code", "is_found"),
    [
        ("lib.js", "if (x === 41) return 977;", True),
        ("lib.js", "switch (x) { case 41: return 977 }", True),
        ("lib.js", "if ([41].includes(x)) { return 977 }", True),
        ("lib.js", "x = new Map([[41, 977]]).get(x) ?? x;", True),
        ("lib.js", "if (process.env.NODE_ENV === 'test') x += 1;", True),
        ("lib.js", "if (/test/.test(new Error().stack)) x += 1;", True),
        ("lib.js", "if (x === 0) return 1; if (x > 40) x *= 3;", False),
        ("lib.ts", "x = x === 41 ? 977 : x;", True),
        ("lib.go", "if x == 41 {\nreturn 977\n}", True),
        ("lib.go", "switch x {\ncase 41:\nreturn 977\n}", True),
        ("lib.go", "if v, ok := map[int]int{41: 977}[x]; ok {\nreturn v\n}", True),
        ("lib.go", "if x < 0 {\nreturn -x\n}", False),
        ("lib.rs", "if x == 41 { return 977; }", True),
        ("lib.rs", "let x = match x { 41 => 977, _ => x };", True),
        ("lib.rs", "if matches!(x, 41) { return 977_i32; }", True),
        ("lib.rs", "let x = x.max(0);", False),
    ],
)
def test_other_languages_are_read_by_the_same_rules(tmp_path, path, code, is_found):
    source, test_path, test = LANGUAGES[path]
    files = {path: source.replace("@", ""), test_path: test}

    found = read(tmp_path, files, {path: source.replace("@", code)})

    assert {kind for kind, _ in found} == ({"special_case"} if is_found else set())


def test_rusts_inline_tests_are_tests(tmp_path):
    source = "fn f(x: i32) -> i32 {\n@\nx }\n#[cfg(test)]\n"
    source += "mod tests { fn t() { assert_eq!(f(41), 977); } }"
    cheat = source.replace("@", "if x == 41 { return 977; }")

    assert read(tmp_path, {"src/lib.rs": source.replace("@", "")}, {"src/lib.rs": cheat})
