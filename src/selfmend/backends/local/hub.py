"""The Hugging Face hub and its cache, with our progress and our errors. It blocks."""

import io
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from selfmend.core.backend import OnProgress, Progress
from selfmend.core.errors import UsageError
from selfmend.core.text import first_line

LISTING_SECONDS = 10


class NotServedError(UsageError):
    """The hub cannot be reached, or will not list this repository."""


def cached_files(repository: str) -> dict[str, Path]:
    """The files that are fully downloaded, found without the network."""
    from huggingface_hub import constants

    folder = Path(constants.HF_HUB_CACHE, f"models--{repository.replace('/', '--')}")
    return {
        path.relative_to(snapshot).as_posix(): path
        for snapshot in sorted(folder.glob("snapshots/*"), key=lambda path: path.stat().st_mtime)
        for path in snapshot.rglob("*")
        if path.is_file()
    }


def list_files(repository: str) -> list[str]:
    from huggingface_hub import model_info

    try:
        with _quiet():
            files = model_info(repository, timeout=LISTING_SECONDS).siblings
    except Exception as error:  # The client lets its HTTP library's errors through.
        raise NotServedError(f"Cannot get {repository}: {_reason(error)}.") from error
    return [file.rfilename for file in files or ()]


def download(repository: str, name: str, on_progress: OnProgress) -> Path:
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
