"""Prompts are Jinja files that live beside the code that uses them."""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jinja2 import Environment


def render(package: str | None, template: str, /, **values: object) -> str:
    """Fill in a template of `package`. A value that is missing is an error, never a blank."""
    return _environment(package).get_template(template).render(values).strip()


@cache
def _environment(package: str) -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    return Environment(
        loader=PackageLoader(package, "."),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
