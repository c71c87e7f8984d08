def minutes(text):
    """The minutes since midnight of a time such as "9:30"."""
    hours, _, rest = text.partition(":")
    return int(hours) * 60 + int(rest)


def as_text(total):
    return f"{total // 60}:{total % 60:02d}"
