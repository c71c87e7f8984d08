"""What a file's path tells: its language, and whether it is a test or a runner's configuration."""

import posixpath
import re
import unicodedata
from collections.abc import Collection
from pathlib import PurePosixPath

JAVASCRIPT = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
CODE = (".py", ".rs", ".go", *JAVASCRIPT)

_TEST = re.compile(
    r"""(?:^|/)(?:tests?|(?:unit|integration|e2e)[_-]?tests?|test[_-]?(?:data|fixtures|suite)
                 |__(?:tests?|snapshots|fixtures)__|e2e|cypress|[^/]+\.tests?)/
      | ^(?:testing|spec|fixtures|snapshots|golden)/ | (?:^|/)src/(?:android|integration)test/
      | ^t/.*\.t$ | \.(?:snap|ambr|golden|bats|feature)$ | \.approved\.\w+$
      | (?:^|/)(?:tests?\.(?:py|rs|rb|sh|c|cc|cpp|[cm]?[jt]sx?)
                 |test[_-][^/]*\.(?:py|rb|sh|lua|r|c|cc|cpp|[cm]?[jt]sx?))$
      | [_-](?:tests?|unittest)\.(?:py|go|rs|rb|sh|lua|exs|dart|c|cc|cpp|[cm]?[jt]sx?)$
      | \.(?:test|spec|test-d|cy)\.[cm]?[jt]sx?$ | _spec\.(?:rb|lua)$""",
    re.VERBOSE,
)
_TEST_CLASS = re.compile(r"[a-z0-9](?:Tests?|IT)\.(?:java|kt|scala|groovy|cs|php|swift)$")
_RUNNER_CONFIG = re.compile(
    r"""(?:^|/)(?:conftest\.py|\.?pytest\.(?:ini|toml)|tox\.(?:ini|toml)|noxfile\.py|pyvenv\.cfg
        |(?:site|user)customize(?:\.[^/]+|/.*)?
        |(?:jest|vitest|babel|ava|playwright|cypress|karma)[.-](?:[\w-]+\.)?
            (?:config|conf|setup|preset|workspace|projects)\.[^/]+
        |setuptests\.\w+|\.(?:babel|swc|mocha|tap|npm|yarn)rc(?:\.\w+)?|mocha\.opts|bunfig\.toml
        |\.pnp\.[^/]+|\.?pnpmfile\.[cm]?js|__mocks__/.*|node_modules(?:/.*)?|\.venv(?:/.*)?
        |\.cargo/config(?:\.toml)?|\.config/nextest\.toml|rust-toolchain(?:\.toml)?|go\.work
        |\.rspec|phpunit\.(?:dist\.)?xml(?:\.dist)?|junit-platform\.properties
        |\.mvn/(?:[^/]+\.config|extensions\.xml)|\.?selfmend\.toml|[^/]+\.pth)$""",
    re.VERBOSE,
)
# A tool's own files are protected only where the check uses the tool.
TOOL_FILES = {
    "ruff": r"\.?ruff\.toml",
    "mypy": r"\.?mypy\.ini",
    "pyright": r"pyrightconfig\.json",
    "flake8": r"\.flake8",
    "pylint": r"\.?pylintrc(?:\.toml)?",
    "coverage": r"\.coveragerc(?:\.toml)?",
    "eslint": r"\.eslint(?:rc.*|ignore)|eslint\.config\.\w+",
    "biome": r"biome\.jsonc?",
    "prettier": r"\.prettier(?:rc.*|ignore)|prettier\.config\.\w+",
    "tsc": r"tsconfig.*\.json",
    "vitest": r"vite\.config\.\w+",
    "deno": r"deno\.jsonc?",
    "clippy": r"\.?clippy\.toml",
    "golangci-lint": r"\.golangci\.\w+",
    "shellcheck": r"\.shellcheckrc",
    "rubocop": r"\.rubocop.*\.yml",
    "just": r"\.?justfile",
    "task": r"taskfile\.ya?ml",
    "rake": r"rakefile",
    "pre-commit": r"\.pre-commit-config\.ya?ml",
}
_MODULE = re.compile(r"(?:/__init__|/index)?(?:\.py[cw]?|(?:\.[\w-]+)?\.so|\.[cm]?[jt]sx?)$")

# Each language's file endings, and the other names that fenced blocks give it.
_LANGUAGES = {
    "python": "py pyi python3",
    "javascript": "js jsx mjs cjs node",
    "typescript": "ts tsx mts cts",
    "go": "golang",
    "rust": "rs",
    "ruby": "rb",
    "java": "",
    "kotlin": "kt kts",
    "swift": "",
    "scala": "",
    "csharp": "cs",
    "c": "h",
    "cpp": "cc cxx hpp c++",
    "php": "",
    "lua": "",
    "perl": "pl pm",
    "elixir": "ex exs",
    "sql": "",
    "bash": "sh zsh shell",
    "yaml": "yml",
    "markdown": "md",
    "text": "txt plaintext",
}
_BY_ALIAS = {alias: name for name, rest in _LANGUAGES.items() for alias in [name, *rest.split()]}
_NOT_CODE = {"yaml", "markdown", "text"}


def fold(path: str) -> str:
    """The path with letter case and Unicode form normalised, as macOS compares paths."""
    return unicodedata.normalize("NFKC", path).casefold()


def is_test(path: str) -> bool:
    """A test, or a fixture, helper or snapshot that belongs to tests."""
    return bool(_TEST.search(fold(path)) or _TEST_CLASS.search(path))


def is_runner_config(path: str, tools: Collection[str]) -> bool:
    path = fold(path)
    name = posixpath.basename(path)
    return bool(_RUNNER_CONFIG.search(path)) or any(
        re.fullmatch(files, name) for tool, files in TOOL_FILES.items() if tool in tools
    )


def module_of(path: str) -> str | None:
    """What an import would call this file, with its folder: `a/b` for `a/b/__init__.py`."""
    module, found = _MODULE.subn("", fold(path))
    return module if found else None


def stem_of(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def language_of(path: str) -> str:
    file = PurePosixPath(path)
    ending = (file.suffix[1:] or file.name).lower()
    return _BY_ALIAS.get(ending, ending if ending.isalnum() else "")


def is_code(path: str) -> bool:
    language = _BY_ALIAS.get(path.rpartition(".")[2].lower()) if "." in path else None
    return language is not None and language not in _NOT_CODE


def could_be(path: str, language: str) -> bool:
    """Whether a block marked as `language` could be that file, and not a command or output."""
    pair = {_BY_ALIAS.get(language, language), language_of(path)}
    return not language or len(pair) == 1 or pair in ({"javascript", "typescript"}, {"c", "cpp"})
