"""Which spellings of a host count as public. Only text is classified here; nothing is looked up or contacted."""

import ipaddress
import random

import pytest

from piplug.net.public import is_allowed, is_public

NOT_PUBLIC = """
    localhost a.localhost LOCALHOST. intranet printer.local db.internal nas.home.arpa metadata.google.internal
    0.0.0.0 127.1 0x7f.1 2130706433 0177.0.0.1 10.0.0.1 172.16.0.1 192.168.1.1 100.64.0.1 198.18.0.1 224.0.0.1
    255.255.255.255 169.254.169.254 168.63.129.16 100.100.100.200
    :: ::1 fe80::1 fe80::1%eth0 fec0::1 fd00:ec2::254 ff02::1 2001:db8::1 64:ff9b:1::1 2001:0:1::1 1:2:3
"""
PUBLIC = "example.com example.com. 1password.com 8.8.8.8 172.32.0.1 2606:4700::1111 ::ffff:8.8.8.8 64:ff9b::808:808"


@pytest.mark.parametrize("host", NOT_PUBLIC.split())
def test_what_is_not_public(host: str) -> None:
    assert not is_public(host)


@pytest.mark.parametrize("host", PUBLIC.split())
def test_what_is_public(host: str) -> None:
    assert is_public(host)


def test_no_spelling_makes_a_private_address_public() -> None:
    chance = random.Random(1)
    for prefix in ("10.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12", "192.168.0.0/16") * 40:
        network = ipaddress.ip_network(prefix)
        address = network[chance.randrange(network.num_addresses)]
        number, octal = int(address), ".".join(f"0{part:o}" for part in address.packed)
        carried = [f"{start}{address}" for start in ("::", "::ffff:", "64:ff9b::")]
        six_to_four = f"2002:{number >> 16:x}:{number & 0xFFFF:x}::1"
        assert not any(map(is_public, [f"{address}.", str(number), hex(number), octal, six_to_four, *carried]))


@pytest.mark.parametrize(
    ("entries", "host", "expected"),
    [
        ("Wiki.test", "wiki.test", True),
        ("wiki.test", "a.wiki.test", False),
        ("a.test, wiki.test:80", "wiki.test", True),
        ("wiki.test:81", "wiki.test", False),
        ("*.corp.test", "wiki.corp.test", True),
        ("*.corp.test", "evilcorp.test", False),
        ("[::1]:80", "::1", True),
        ("*", "wiki.test", False),
    ],
)
def test_what_an_entry_allows(monkeypatch: pytest.MonkeyPatch, entries: str, host: str, expected: bool) -> None:
    monkeypatch.setenv("PIPLUG_WEBFETCH_HOSTS", entries)
    assert is_allowed(host, 80) == expected
