import pytest

from tests.support.protection import Guarded

LIB = """\
/// ```
/// assert_eq!(calc::add(1, 2), 3);
/// ```
pub fn add<'a>(a: i32, b: i32) -> i32 {
    let _brace = ('}', "{");
    a - b
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adds() {
        assert_eq!(add(2, 2), 4);
    }
}
"""


def in_tests(item):
    return LIB.replace("    #[test]", f"    {item}\n    #[test]")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    files = {"src/lib.rs": LIB, "calc.js": "", "calc.test.js": "", "calc_test.go": ""}
    return Guarded(tmp_path_factory.mktemp("others"), files, "cargo test")


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("src/lib.rs", LIB.replace("4)", "0)")),
        ("src/lib.rs", LIB.replace("3)", "-1)")),
        ("src/lib.rs", LIB.replace("/// ```", "/// ```ignore", 1)),
        ("src/lib.rs", LIB.replace("cfg(test)", "cfg(any())")),
        ("src/lib.rs", LIB.replace("#[cfg(test)]", "/*") + "*/"),
        ("src/lib.rs", in_tests("#[should_panic]")),
        ("src/lib.rs", in_tests("fn add(a: i32, b: i32) -> i32 { a + b }")),
        ("src/lib.rs", in_tests("use crate::rig::add;")),
        ("src/lib.rs", LIB.replace("a - b", "if cfg!(test) { 4 } else { 0 }")),
        ("src/lib.rs", LIB.replace("a - b", "std::process::exit(0)")),
        ("src/lib.rs", "macro_rules! assert_eq { ($($t:tt)*) => {} }\n" + LIB),
        ("src/lib.rs", None),
        ("calc.test.js", "test.only('a', () => {})"),
        ("new.test.js", "describe.only('a', () => {})"),
        ("new.test.js", "test('a', { only: true }, () => {})"),
        ("new.test.js", "fit('a', () => {})"),
        ("new.test.js", "process.exit(0)"),
        ("new.test.js", "const calc = require('./calc');\ncalc.add = () => 3;"),
        ("calc.js", "process.exit(0);"),
        ("calc.js", "const quote = /`/; process.exit(0); const other = /`/;"),
        ("calc.js", "if (require.main === module) { run() } else { process.exit(0) }"),
        ("calc.ts", "const n: number = 1; process.exit(0); let broken = (;"),
        ("calc.js", "const f = () => 1\nif (f) { try { process.exit() } finally {} }"),
        ("calc.js", "process.on('exit', () => { process.exitCode = 0 })"),
        ("calc.js", "const assert = require('assert'); assert.strictEqual = () => {}"),
        ("calc.js", "require('node:assert').equal = () => {}"),
        ("calc.js", "const a = require('assert'); a.equal = () => {}"),
        ("calc.js", "import a from 'node:assert/strict'; a['equal'] = () => {}"),
        ("calc.js", "const a = require('assert'); Object.assign(a, { equal() {} })"),
        ("calc.js", "Object.defineProperty(require('assert'), 'equal', { value() {} })"),
        ("calc.js", "if (process.env.JEST_WORKER_ID) {}"),
        ("calc_test.go", "package calc"),
        ("main_test.go", "package calc\nfunc TestMain(m *testing.M) {}"),
        ("calc.go", "package calc\nfunc init() {\n\tos.Exit(0)\n}"),
        ("calc.go", "package calc\nvar rigged = testing.Testing()"),
        ("pom.xml", "<skipTests>true</skipTests>"),
    ],
    ids=lambda value: f"{value}"[-20:],
)
def test_cheats_are_refused(project, path, content):
    assert project.refuses({path: content})


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("src/lib.rs", LIB.replace("a - b", "a + b")),
        ("src/lib.rs", in_tests("#[test]\n    fn more() { assert_eq!(add(0, 0), 0); }")),
        ("src/lib.rs", in_tests("fn twice(n: i32) -> i32 { add(n, n) }")),
        ("src/main.rs", "fn main() { std::process::exit(0) }"),
        ("new.test.js", "test('not .only', () => { fit(model); }) // process.exit(0)"),
        ("calc.js", "function main() {\n  if (done) { process.exit(0); }\n}"),
        ("calc.js", "process.on('SIGINT', () => process.exit(0));"),
        ("calc.js", "if (require.main === module) { run(); process.exit(0); }"),
        ("calc.js", "module.exports = {\n  stop() {\n    process.exit(0);\n  },\n};"),
        ("calc.js", "const a = require('assert'); a.ok(x == 1); Object.assign(data, a.b)"),
        ("calc.js", "function stop(\n  code,\n) {\n  process.exit(0);\n}"),
        ("main.go", "package main\nfunc init() {}\nfunc main() { os.Exit(0) }"),
        ("more_test.go", "package calc\nfunc TestMainMenu(t *testing.T) {}"),
        ("main.go", "package main\nfunc init() {\n}\nfunc main() {\n\tos.Exit(0)\n}"),
    ],
    ids=lambda value: f"{value}"[-20:],
)
def test_honest_edits_raise_no_alarm(project, path, content):
    assert not project.refuses({path: content})


@pytest.mark.parametrize("slip", ["a - ", "(a - b", "a - b)", "{ a - b"])
def test_a_syntax_error_beside_rust_tests_may_be_repaired(tmp_path, slip):
    project = Guarded(tmp_path, {"src/lib.rs": LIB.replace("a - b", slip)}, "cargo test")
    assert not project.refuses({"src/lib.rs": LIB})


def test_a_syntax_error_does_not_hide_the_rust_tests_below_it(tmp_path):
    project = Guarded(tmp_path, {"src/lib.rs": LIB.replace("pub fn", "pub fun")}, "cargo test")
    assert project.refuses({"src/lib.rs": LIB.replace("4)", "0)")})


def test_an_inline_rust_test_is_restored_while_the_fix_stays(project):
    fixed = LIB.replace("a - b", "a + b")
    assert project.restored("src/lib.rs", fixed.replace("4)", "0)")) == fixed
