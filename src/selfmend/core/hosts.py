"""Tells from a host's name alone, with no look-up, what kind of host it is."""

from ipaddress import IPv4Address, IPv6Address, ip_address


def address_of(name: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(name)
    except ValueError:
        return None


def is_loopback(name: str) -> bool:
    address = address_of(name)
    return address.is_loopback if address else name.lower() == "localhost"
