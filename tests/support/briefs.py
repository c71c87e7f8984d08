"""The parts of a brief, for tests of prompts."""

from selfmend.core.attempt import Attempt
from selfmend.core.backend import Traits
from selfmend.core.check import Fault, Location, Verdict

CAPABLE = Traits(100_000)
EXPLORER = Traits(100_000, explores=True)
SMALL = Traits(8192, small=True)

SHOP = {
    "src/shop/__init__.py": "from .pricing import total as checkout\nfrom .mail import send\n",
    "src/shop/mail.py": "def send(text):\n    return text\n",
    "src/shop/pricing.py": """
        from shop.tax import add_tax


        def label(price):
            return str(price)


        def total(prices):
            return add_tax(sum(prices))
    """,
    "src/shop/tax.py": "RATE = 0.2\n\n\ndef add_tax(price):\n    return price * (1 - RATE)\n",
    "tests/test_shop.py": """
        from shop import checkout


        def test_two_items():
            assert checkout([4, 6]) == 12
    """,
}


def failing(message, *frames, subject="a test"):
    places = (frame.split(":") for frame in frames)
    trace = tuple(Location(path, int(line)) for path, line in places)
    return Verdict(0.0, message, faults=(Fault(subject, message, trace),))


SHOP_FAILS = failing("assert 8.0 == 12", "tests/test_shop.py:5")


def attempt(iteration, score=0.0, kind="checked", feedback="", **more):
    return Attempt("fix", iteration, "agent", kind, Verdict(score, feedback), **more)
