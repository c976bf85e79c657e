"""Addresses and invite codes as people type them."""

import base64
import binascii
import ipaddress
import re
import secrets
from typing import NamedTuple

from ..core.errors import TransportError, plain

_NAME = re.compile(r"\w[\w.-]{0,252}", re.ASCII)
_INVITE_BYTES = 16  # a code's keys can be guessed at offline, so it has 128 random bits


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def _is_host(text: str) -> bool:
    if ":" not in text and not re.fullmatch(r"[\d.]*", text):
        return bool(_NAME.fullmatch(text))
    try:
        ipaddress.ip_address(text)
    except ValueError:
        return False
    return text.isascii() and text.isprintable()


def parse_address(text: str, default_port: int) -> Address:
    """Takes ip, name, ip:port, [v6]:port or a bare IPv6 address, with or without tcp:// and spaces."""
    bare = re.sub(r"(?i)^tcp://", "", re.sub(r"\s*([:\[\]])\s*", r"\1", text.strip())).rstrip("/")
    host, port = bare, None
    if parts := re.fullmatch(r"\[(.*)\](?::(.*))?", bare) or re.fullmatch(r"([^:]*):([^:]*)", bare):
        host, port = parts[1], parts[2]
    if not _is_host(host):
        raise TransportError(f"'{plain(text)}' is not an address; give ip, name, ip:port or [v6]:port")
    if port is None:
        return Address(host, default_port)
    if not (re.fullmatch(r"[0-9]{1,5}", port) and 0 < int(port) < 65536):
        raise TransportError(f"the port in '{plain(text)}' must be a number from 1 to 65535")
    return Address(host, int(port))


def new_invite() -> str:
    letters = base64.b32encode(secrets.token_bytes(_INVITE_BYTES)).decode().rstrip("=")
    return "-".join(letters[i : i + 7] for i in range(0, len(letters), 7))


def invite_secret(code: str) -> bytes:
    """Case, spaces and dashes do not matter, and 0 and 1 are read as O and I."""
    letters = re.sub(r"[\s-]", "", code).upper()
    try:
        secret = base64.b32decode(letters + "=" * (-len(letters) % 8), map01="I")
    except (binascii.Error, ValueError):
        secret = b""
    if len(secret) != _INVITE_BYTES:
        raise TransportError("that is not an invite code: a code has 26 letters and digits, as the host printed it")
    return secret
