"""People choose where pushes and webhooks go, and must not be able to aim the server at its own network."""

import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any

from django.conf import settings
from django.utils.translation import gettext as _
from yarl import URL

from voicehook.refusal import Refusal

LONGEST_URL = 2000
NAT64 = ip_network("64:ff9b::/96")


class PrivateAddress(OSError):
    pass


def is_public(host: str) -> bool:
    """Raises ValueError for anything but an IP address."""
    address = ip_address(host)
    if isinstance(address, IPv6Address):
        wrapped = IPv4Address(address.packed[-4:]) if address in NAT64 else address.ipv4_mapped or address.sixtofour
        if wrapped or address.is_site_local:
            return bool(wrapped) and is_public(str(wrapped))
    return address.is_global and not (address.is_multicast or address.is_reserved)


def is_allowed_private(url: URL) -> bool:
    return not settings.PRIVATE_HOSTS.isdisjoint([url.host, f"{url.host}:{url.port}"])


def public_socket(found: tuple[Any, ...]) -> socket.socket:
    """Judges the very address that is about to be dialled, so it does not matter what a name resolved to earlier."""
    family, kind, protocol, _name, (host, *_rest) = found
    if not is_public(host):
        raise PrivateAddress
    return socket.socket(family, kind, protocol)


def checked(text: str) -> str:
    """An early answer for what can be seen without a look-up."""
    try:
        url = URL(text.strip())
        host = (url.host or "").rstrip(".")
    except ValueError:
        url, host = URL(), ""
    if not host or " " in host or url.scheme not in ("http", "https") or len(str(url)) > LONGEST_URL:
        raise Refusal(422, "invalid", _("Give a whole address that starts with https://, of at most 2,000 characters."))
    if is_allowed_private(url):
        return str(url)
    try:
        is_private = not is_public(host)
    except ValueError:
        is_private = host.rpartition(".")[2] == "localhost"
    if is_private or url.scheme != "https":
        detail = _("Only public https addresses are called. An admin can allow others in VOICEHOOK_PRIVATE_HOSTS.")
        raise Refusal(422, "private_address", detail)
    return str(url)
