"""Changes of approach, and the fixes that were verified."""

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    pass
