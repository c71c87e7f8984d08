def percent_of(cents, percent):
    """That share of an amount, rounded to the nearest cent with halves going up."""
    return (cents * percent + 50) // 100


def show(cents):
    dollars, rest = divmod(cents, 100)
    return f"${dollars}.{rest:02d}"
