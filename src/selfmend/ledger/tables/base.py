"""What all tables share."""

from sqlalchemy import Column, ForeignKey, MetaData, Text

metadata = MetaData()


def run_id() -> Column[str]:
    """The first column of a table whose rows are deleted with their run."""
    return Column("run_id", Text, ForeignKey("runs.id"), primary_key=True)
