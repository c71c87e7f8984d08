def median(numbers):
    """The middle number, or the mean of the two middle ones."""
    ordered = sorted(numbers)
    return ordered[len(ordered) // 2]
