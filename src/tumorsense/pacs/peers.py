"""Who may call the node, and where its results go."""

import re
import socket
from collections.abc import Sequence
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from typing import NamedTuple

from tumorsense.core.errors import TumorSenseError


def ae_title(text: str) -> str:
    """Return an application entity title without its padding, once it is known to be valid."""
    title = text.strip()
    if not re.fullmatch(r"[ -\[\]-~]{1,16}", title):
        raise TumorSenseError(
            f"{text!r} is not an AE title. Use 1 to 16 ASCII characters and no backslash."
        )
    return title


class Destination(NamedTuple):
    """A storage service that takes the results."""

    title: str
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> Destination:
        """Read `TITLE@HOST:PORT`. An IPv6 address goes in brackets."""
        match = re.fullmatch(r"(.+)@\[?([\w.:-]+)\]?:([0-9]{1,5})", text)
        if not match or not 0 < int(match[3]) < 2**16:
            raise TumorSenseError(
                f"{text!r} is not a destination. Write TITLE@HOST:PORT, as in PACS@localhost:4242."
            )
        return cls(ae_title(match[1]), match[2], int(match[3]))

    def __str__(self) -> str:
        return f"{self.title} at {self.host} port {self.port}"


class Caller(NamedTuple):
    """An allowed caller: its AE title, and the addresses it may call from (any if None)."""

    title: str
    network: IPv4Network | IPv6Network | None

    @classmethod
    def parse(cls, text: str) -> Caller:
        """Read `TITLE`, `TITLE@ADDRESS` or `TITLE@NETWORK/BITS`."""
        title, at, network = text.partition("@")
        try:
            return cls(ae_title(title), ip_network(network, strict=False) if at else None)
        except ValueError:
            raise TumorSenseError(
                f"{text!r} is not a caller. Write TITLE, or TITLE@ADDRESS with a numeric address "
                "or network, as in PACS@192.0.2.0/24."
            ) from None

    def admits(self, title: str, address: str) -> bool:
        """Say whether a call comes from this caller."""
        caller = ip_address(address)
        caller = getattr(caller, "ipv4_mapped", None) or caller  # As a socket on :: reports IPv4.
        return title == self.title and (self.network is None or caller in self.network)


def listening_address(host: str, callers: Sequence[Caller]) -> str:
    """Return a host's numeric address, which must be loopback unless the callers are listed."""
    try:
        address = str(socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)[0][4][0])
    except OSError, UnicodeError:
        raise TumorSenseError(f"Cannot listen on {host!r}: it is not a known address.") from None
    if not callers and not ip_address(address).is_loopback:
        raise TumorSenseError(
            f"{host} can be reached from other machines. "
            "List who may call with --allow TITLE@ADDRESS."
        )
    return address
