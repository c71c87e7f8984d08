from shop.discounts import discount
from shop.money import percent_of, show

TAX_PERCENT = 20


class Cart:
    def __init__(self, prices):
        self.prices = prices
        self.counts = {}

    def add(self, item, count=1):
        self.counts[item] = self.counts.get(item, 0) + count

    def subtotal(self):
        return sum(self.prices[item] * count for item, count in self.counts.items())

    def total(self):
        """What is due. Tax is charged on the price after the discount."""
        net = self.subtotal() - discount(self.subtotal())
        return net + percent_of(net, TAX_PERCENT)

    def receipt(self):
        lines = [f"{count} x {item}" for item, count in sorted(self.counts.items())]
        return [*lines, f"Total: {show(self.total())}"]
