"""The error for a reply that cannot become a candidate."""

from selfmend.core.errors import SelfmendError


class EditError(SelfmendError):
    """No file was changed. The message is written for the agent, which sees it next time."""
