from shop.money import percent_of

TIERS = [(10_000, 10), (5_000, 5)]


def discount(subtotal):
    """The cents off: the percentage of the highest tier that the subtotal reaches."""
    for threshold, percent in TIERS:
        if subtotal >= threshold:
            return percent_of(subtotal, percent)
    return 0
