"""A prompt in parts: instructions, examples, the answer's form, and last the place of the input."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from selfmend.tuning.prompts.examples import Example

PLACEHOLDER = "{input}"
MAX_FRAME = 48
MAX_LABELS, MAX_LABEL = 100, 60
MAX_SHORT_WORDS = 30
_FRAME = f"Input: {PLACEHOLDER}\nAnswer:"
_FORM = "Reply with nothing but "
_HEADING = "Examples of correct answers:"
_ADDED = re.compile(rf"(?:\A|\n\n)(?:{_FORM}.*\Z|{_HEADING}\n\n(?s:.*))")
_CHOICE = f"{_FORM}one of these"
_CUE = re.compile(r"^([^\W\d][\w ]{0,20}):", re.MULTILINE)


@dataclass(frozen=True)
class Layout:
    instructions: str
    frame: str = ""
    """The lines around the input. Empty if the caller sends the input apart from the prompt."""
    form: str = ""
    shots: tuple[Example, ...] = ()

    @classmethod
    def of(cls, prompt: str) -> "Layout":
        """The prompt's instructions and frame, without what an earlier search has added."""
        instructions, frame = _framed(prompt.strip()) if PLACEHOLDER in prompt else (prompt, "")
        return cls(_ADDED.sub("", instructions.strip()), frame)

    def showing(self, shots: Sequence[Example]) -> "Layout":
        return replace(self, shots=tuple(shots))

    def shot(self, example: Example) -> str:
        return f"{(self.frame or _FRAME).replace(PLACEHOLDER, example.input)} {example.expected}"

    def __str__(self) -> str:
        middle = (
            [_HEADING, *map(self.shot, self.shots), self._request] if self.shots else [self.form]
        )
        return "\n\n".join(filter(None, [self.instructions, *middle, self.frame]))

    @property
    def _request(self) -> str:
        """Without it, a small model goes on with the list of examples, or answers the first."""
        cues = _CUE.findall(self.frame.lower())
        given, answer = cues if len(cues) == 2 else ("input", "answer")
        # After a list of the labels, such a model picks the first of them.
        choice = f"Use one of those above, and reply with only the {answer}."
        form = choice if self.form.startswith(_CHOICE) else self.form
        return f"Now give the {answer} for the next {given}. {form}".rstrip()


def _framed(prompt: str) -> tuple[str, str]:
    """Keeps the prompt's own closing lines as the frame, if they are short enough to repeat."""
    before, _, after = prompt.partition(PLACEHOLDER)
    for gap in ("\n\n", "\n"):
        instructions, found, lead = before.rpartition(gap)
        if found and len(lead + after) <= MAX_FRAME and PLACEHOLDER not in after:
            cue = after if after.endswith(":") else f"{after}\nAnswer:"
            return instructions, f"{lead or 'Input: '}{PLACEHOLDER}{cue}"
    return prompt.removesuffix(PLACEHOLDER).replace(PLACEHOLDER, "the input"), _FRAME


def labels_of(answers: Sequence[str]) -> list[str]:
    """The distinct answers, if they are few, short and recurring."""
    labels = sorted(set(answers))
    short = all(len(one) <= MAX_LABEL and "\n" not in one for one in labels)
    return labels if short and 1 < len(labels) <= min(MAX_LABELS, len(answers) / 3) else []


def form_of(answers: Sequence[str]) -> str:
    """A sentence that says what all of these answers look like, if there is anything to say."""
    if not answers or any(PLACEHOLDER in one for one in answers):
        return ""
    if len(shapes := {*map(_keys, answers)}) == 1 and (keys := shapes.pop()):
        return f"{_FORM}a JSON object with the keys {', '.join(map(json.dumps, keys))}."
    if all(re.fullmatch(r"-?\d+(?:\.\d+)?", one) for one in answers):
        return f"{_FORM}the number."
    if labels := labels_of(answers):
        return f"{_CHOICE}, exactly as written: {', '.join(labels)}."
    words = max(len(one.split()) for one in answers)
    length = "one word" if words == 1 else f"at most {words} words"
    return f"{_FORM}the answer, in {length}." if words <= MAX_SHORT_WORDS else ""


def _keys(answer: str) -> tuple[str, ...]:
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(answer), dict):
            return tuple(sorted(value))
    return ()
