"""The error for a reply that cannot become a candidate."""

from selfmend.core.errors import SelfmendError


class EditError(SelfmendError):
    """No file was changed. The message is written for the agent, which sees it next time."""


class NoEditError(EditError):
    """The reply holds no edit at all, so it may be a plain answer."""
