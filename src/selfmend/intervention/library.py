"""All techniques: the built-in ones, and those that installed packages add."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points

from selfmend.core.errors import UsageError
from selfmend.intervention.technique import Technique
from selfmend.intervention.techniques.abstraction_shift import AbstractionShift
from selfmend.intervention.techniques.constraint_relaxation import ConstraintRelaxation
from selfmend.intervention.techniques.context_pruning import ContextPruning
from selfmend.intervention.techniques.decomposition import Decomposition
from selfmend.intervention.techniques.dependency_reordering import DependencyReordering
from selfmend.intervention.techniques.error_pattern_match import ErrorPatternMatch
from selfmend.intervention.techniques.example_injection import ExampleInjection
from selfmend.intervention.techniques.fresh_start import FreshStart
from selfmend.intervention.techniques.prompt_restructure import PromptRestructure
from selfmend.intervention.techniques.tool_change import ToolChange

ENTRY_POINTS = "selfmend.techniques"
BUILT_IN: tuple[Technique, ...] = (
    Decomposition(),
    ToolChange(),
    PromptRestructure(),
    ContextPruning(),
    ExampleInjection(),
    ConstraintRelaxation(),
    DependencyReordering(),
    AbstractionShift(),
    ErrorPatternMatch(),
    FreshStart(),
)


@cache
def techniques() -> dict[str, Technique]:
    """By name. An added technique replaces a built-in one of the same name."""
    added = map(_load, entry_points(group=ENTRY_POINTS))
    return {technique.name: technique for technique in (*BUILT_IN, *added)}


def _load(entry: EntryPoint) -> Technique:
    advice = f"Repair or uninstall the package that provides {entry.value}."
    try:
        loaded = entry.load()
        technique = loaded() if isinstance(loaded, type) else loaded
    except Exception as error:
        raise UsageError(f"The technique {entry.name} did not load: {error!r}. {advice}") from error
    if not isinstance(technique, Technique):
        raise UsageError(f"{entry.name} lacks a technique's name, suitability or apply. {advice}")
    return technique
