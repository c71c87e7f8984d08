"""Which project a request is about."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from fastapi import Depends, Request

from selfmend.api import outcomes


@dataclass
class ServedProject:
    project: Path
    demo: Path | None = None
    """Shown instead, for as long as the project has nothing to show."""
    closing: Callable[[], bool] = lambda: False
    """Whether the server is shutting down, and waiting for its streams to end."""

    def shown(self) -> Path:
        if self.demo and not (self.demo.is_dir() and outcomes.is_blank(self.project)):
            self.demo = None
        return self.demo or self.project


def site_of(request: Request) -> ServedProject:
    site: ServedProject = request.app.state.site
    return site


def _shown(request: Request) -> Path:
    return site_of(request).shown()


def _project(request: Request) -> Path:
    return site_of(request).project


Shown = Annotated[Path, Depends(_shown)]
Project = Annotated[Path, Depends(_project)]
"""The user's own project, never the demo. Outcomes and policies are always kept there."""
