"""`doctor --route`: what kind of route to expect in a race across the internet. It contacts a relay."""

import ipaddress
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from lockstep import Address, parse_address, relay_name, survey

from ..matches.setup.lobby import IpAddress, own_ips, public_ip


class Outlook(NamedTuple):
    route: str  # the likelier one
    reason: str


def _outside(addresses: Sequence[str], own: Collection[IpAddress]) -> set[Address]:
    found = {parse_address(address, 0) for address in addresses}
    ips = {address: ipaddress.ip_address(address.host) for address in found}
    return {address for address, ip in ips.items() if not (ip.is_loopback or ip in own)}


def outlook(
    addresses: Sequence[str],
    bound_ports: Collection[int],
    own: Collection[IpAddress],
    others: Sequence[str] | None = None,
) -> Outlook:
    """`addresses` are those of the interfaces, and those that the relay or the router told of.

    `others` are the same, as a second relay saw them. What rules a direct route out is a port that varies with the
    destination, and one that is merely changed does not.
    """
    outside = _outside(addresses, own)
    second = _outside(others or (), own)
    public = [ip for ip in own if ip.is_global]
    if any(ip.version == 4 for ip in public) and not outside:
        return Outlook("direct", "this machine has a public address of its own")
    if any(address.port in bound_ports for address in outside):
        return Outlook("direct", "your router keeps the game's port, as those do that let a friend through")
    also = "; a friend who also has IPv6 may still get a direct one" if public else ""
    if outside and second and outside != second:
        return Outlook("relay", f"your router gives the game another port for each destination{also}")
    if outside and second:
        return Outlook("direct", "your router changes the game's port, but shows the same one to two relays")
    if outside:
        unsure = "that is in the way only if it does so for each destination, which one relay cannot show"
        return Outlook("direct", f"your router changes the game's port; {unsure}")
    return Outlook("relay", f"no public address was learnt: UDP is blocked, or the relay does not tell it{also}")


def check_route(relay: str | None, report: dict[str, Any]) -> None:
    status = survey(relay, public_ip())
    expected = outlook(status.addresses, status.bound_ports, own_ips(), status.other_addresses)
    report["relay"] = status.relay
    report["route"] = expected.route
    print(f"The relay {relay_name(status.relay or '')} answers, so rooms with a code work here.")
    print(f"Expect {'a direct' if expected.route == 'direct' else 'a relayed'} route: {expected.reason}.")
    print("Your friend's router counts too. The room and F3 show the route that a race has.")
