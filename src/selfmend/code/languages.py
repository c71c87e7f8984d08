"""The names that fenced blocks give to kinds of file."""

from pathlib import PurePosixPath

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
