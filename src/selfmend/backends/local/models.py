"""Finds a model's GGUF file: on disk, in a cache, or on the Hugging Face hub. It blocks."""

import io
import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from selfmend.core.backend import OnProgress, Progress
from selfmend.core.errors import UsageError
from selfmend.core.text import first_line
from selfmend.ledger.ownership import exclusively

DEFAULT = "Qwen/Qwen2.5-Coder-1.5B-Instruct-GGUF"
FALLBACK = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUANTISATION = "Q4_K_M"
REPOSITORY = re.compile(r"(?P<repository>\w[\w.-]*/[\w.-]+)(?::(?P<quantisation>[\w.-]+))?")
LISTING_SECONDS = 10
PART = re.compile(r"-\d{5}-of-(\d{5})\.gguf$")


class NotServedError(UsageError):
    """The hub cannot be reached, or will not list this repository."""


@dataclass(frozen=True)
class ModelFile:
    source: str
    """What follows `local:` in a spec for this very model."""
    path: Path


def locate(source: str | None, on_progress: OnProgress) -> ModelFile:
    if source is None:
        try:
            return locate(DEFAULT, on_progress)
        except NotServedError as error:
            notice = f"{error} Using {FALLBACK}, a far weaker model, instead."
            on_progress(Progress("notice", notice))
            return locate(FALLBACK, on_progress)
    path = Path(os.path.expanduser(source)).absolute()  # noqa: PTH111 (Path's raises on ~nobody)
    named = REPOSITORY.fullmatch(source)
    if not named or source.lower().endswith(".gguf") or path.is_file():
        return ModelFile(str(path), _checked(path))
    if source == FALLBACK:
        return ModelFile(source, _converted(on_progress))
    return ModelFile(source, _from_hub(named["repository"], named["quantisation"], on_progress))


def choose_files(names: list[str], quantisation: str | None) -> list[str]:
    """One model's file, or all its parts in order. Empty where `names` has no clear choice."""
    models: dict[str, list[str]] = {}
    for name in sorted(names):
        if name.endswith(".gguf") and "mmproj" not in name:
            models.setdefault(PART.sub("", name), []).append(name)
    whole = [
        files
        for files in models.values()
        if len(files) == (int(part[1]) if (part := PART.search(files[0])) else 1)
    ]
    wanted = re.compile(rf"(?<![a-z0-9]){re.escape(quantisation or QUANTISATION)}\b", re.IGNORECASE)
    if matching := [files for files in whole if wanted.search(files[0])]:
        return min(matching, key=len)
    return whole[0] if len(whole) == 1 and not quantisation else []


def _checked(path: Path) -> Path:
    advice = "Give the path of a .gguf file, or a Hugging Face repository as OWNER/NAME."
    try:
        with path.open("rb") as file:
            magic = file.read(4)
    except OSError as error:
        raise UsageError(f"Cannot read the model {path}: {error.strerror}. {advice}") from error
    if magic != b"GGUF":
        raise UsageError(f"{path} is not a GGUF file. {advice}")
    return path


def _from_hub(repository: str, quantisation: str | None, on_progress: OnProgress) -> Path:
    cached = _cached_files(repository)
    if files := choose_files(list(cached), quantisation):
        return cached[files[0]]
    files = choose_files(_hub_files(repository), quantisation)
    if not files:
        raise UsageError(
            f"{repository} has no {quantisation or QUANTISATION} GGUF file. Name a repository "
            "of GGUF files, and another quantisation if need be, as in local:OWNER/NAME:Q8_0."
        )
    paths = [_download(repository, name, on_progress) for name in files]
    return paths[0]


def _converted(on_progress: OnProgress) -> Path:
    from platformdirs import user_cache_path

    cache = Path(os.environ.get("SELFMEND_CACHE") or user_cache_path("selfmend")).expanduser()
    target = cache / "models" / "smollm2-135m-instruct-f16.gguf"
    if not target.exists():
        try:
            _convert_once(target, on_progress)
        except (OSError, ValueError, KeyError) as error:
            raise UsageError(
                f"Could not convert {FALLBACK} into {cache}: {error}. "
                "SELFMEND_CACHE chooses another folder."
            ) from error
    return target


def _convert_once(target: Path, on_progress: OnProgress) -> None:
    from selfmend.backends.local.conversion import SOURCES, convert

    target.parent.mkdir(parents=True, exist_ok=True)
    with exclusively(target.with_suffix(".lock")):
        if target.exists():
            return
        cached = _cached_files(FALLBACK)
        sources = {
            name: cached.get(name) or _download(FALLBACK, name, on_progress) for name in SOURCES
        }
        partial = target.with_suffix(".partial")
        convert(sources, partial)
        with partial.open("rb") as written:
            os.fsync(written.fileno())
        partial.replace(target)


def _cached_files(repository: str) -> dict[str, Path]:
    """The files that are fully downloaded, found without the network."""
    from huggingface_hub import constants

    folder = Path(constants.HF_HUB_CACHE, f"models--{repository.replace('/', '--')}")
    return {
        path.relative_to(snapshot).as_posix(): path
        for snapshot in sorted(folder.glob("snapshots/*"), key=lambda path: path.stat().st_mtime)
        for path in snapshot.rglob("*")
        if path.is_file()
    }


def _hub_files(repository: str) -> list[str]:
    from huggingface_hub import model_info

    try:
        with _quiet():
            files = model_info(repository, timeout=LISTING_SECONDS).siblings
    except Exception as error:  # The client lets its HTTP library's errors through.
        raise NotServedError(f"Cannot get {repository}: {_reason(error)}.") from error
    return [file.rfilename for file in files or ()]


def _download(repository: str, name: str, on_progress: OnProgress) -> Path:
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm  # type: ignore[import-untyped]

    class Bar(tqdm):  # type: ignore[misc]
        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"file": io.StringIO(), "disable": False})

        def display(self, *_: object, **__: object) -> None:
            on_progress(Progress("download", name, done=int(self.n), total=int(self.total or 0)))

    try:
        with _quiet():
            return Path(hf_hub_download(repository, name, tqdm_class=Bar))
    except Exception as error:
        raise UsageError(f"Could not download {name} of {repository}: {_reason(error)}.") from error


def _reason(error: BaseException) -> str:
    for cause in (error, error.__cause__):
        if status := getattr(getattr(cause, "response", None), "status_code", None):
            hint = (
                "; check its name, or set HF_TOKEN if it is private" if status in (401, 404) else ""
            )
            return f"the Hugging Face hub does not serve it (HTTP {status}){hint}"
    return first_line(str(error), 200).rstrip(".") or type(error).__name__


@contextmanager
def _quiet() -> Iterator[None]:
    logger = logging.getLogger("huggingface_hub")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)
