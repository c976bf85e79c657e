"""Before a race: where this machine can be reached, and the open rooms on its network."""

import ipaddress
import os
import socket

import psutil

from lockstep import Address, Announcement, Browser

from ...system.errors import MultiverseError

DEFAULT_PORT = 27150
_MOST_ADDRESSES = 4
_EVERY_INTERFACE = ("*", "0.0.0.0", "::")
_SERVICE = "multiverse-p2p"

IpAddress = ipaddress.IPv4Address | ipaddress.IPv6Address


class Cancelled(Exception):
    """The player stopped waiting for the host."""


def own_ips() -> list[IpAddress]:
    up = {name for name, stats in psutil.net_if_stats().items() if stats.isup}
    found = [
        ipaddress.ip_address(entry.address)
        for name, entries in psutil.net_if_addrs().items()
        for entry in entries
        if name in up and entry.family in (socket.AF_INET, socket.AF_INET6)
    ]
    return [ip for ip in found if not ip.is_loopback]


def reachable_at(listening: Address) -> tuple[Address, ...]:
    if listening.host not in _EVERY_INTERFACE:
        return (listening,)
    usable = sorted((ip for ip in own_ips() if not ip.is_link_local), key=lambda ip: ip.version)
    hosts = [str(ip) for ip in usable[:_MOST_ADDRESSES]] or ["127.0.0.1"]
    return tuple(Address(host, listening.port) for host in hosts)


def public_ip() -> str | None:
    """The router's, if the player has given it. A relay without TLS cannot tell it."""
    given = os.environ.get("MULTIVERSE_P2P_PUBLIC_IP", "").strip()
    try:
        return str(ipaddress.ip_address(given)) if given else None
    except ValueError as error:
        raise MultiverseError(f"MULTIVERSE_P2P_PUBLIC_IP must be an IP address: {error}") from error


def _multicast_hosts() -> list[str]:
    if os.environ.get("MULTIVERSE_P2P_DISCOVERY", "").strip().lower() in ("off", "no", "false", "0"):
        return []
    return [str(ip) for ip in own_ips() if ip.version == 4]


def list_room(bound: Address) -> Announcement | None:
    """Only on the networks that can reach it, so never for a room on loopback."""
    hosts = [host for host in _multicast_hosts() if bound.host in (*_EVERY_INTERFACE, host)]
    return Announcement(_SERVICE, hosts, bound.port) if hosts else None


def look_for_rooms() -> Browser | None:
    hosts = _multicast_hosts()
    return Browser(_SERVICE, hosts) if hosts else None
