from rota.clock import as_text, minutes
from rota.spans import gaps, merge

OPENS, CLOSES = "9:00", "17:00"


def parse(meetings):
    return [tuple(minutes(end) for end in meeting.split("-")) for meeting in meetings]


def busy_minutes(meetings):
    return sum(end - start for start, end in merge(parse(meetings)))


def free_slots(meetings, length):
    """The free stretches of the working day that last at least `length` minutes."""
    free = gaps(parse(meetings), minutes(OPENS), minutes(CLOSES))
    return [f"{as_text(start)}-{as_text(end)}" for start, end in free if end - start >= length]
