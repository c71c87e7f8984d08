from shop.cart import Cart

PRICES = {"pen": 170, "book": 2_500, "lamp": 6_000}


def cart_of(*items):
    cart = Cart(PRICES)
    for item in items:
        cart.add(item)
    return cart


def test_an_item_can_be_added_twice():
    assert cart_of("pen", "pen").subtotal() == 340


def test_a_small_order_only_pays_tax():
    assert cart_of("book").total() == 3_000


def test_an_order_of_exactly_fifty_dollars_gets_five_percent_off():
    assert cart_of("book", "book").total() == 5_700


def test_a_large_order_gets_ten_percent_off():
    assert cart_of("lamp", "lamp").total() == 12_960


def test_a_receipt_shows_dollars_and_cents():
    assert cart_of("pen").receipt() == ["1 x pen", "Total: $2.04"]
