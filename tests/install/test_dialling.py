"""A connection that is opened early is used, and none is opened where a command may make no request."""

import pytest
from kit import Marketplace, Plugin, Tree


@pytest.fixture
def connections(host):
    """The connections that the host has accepted."""
    accepted = []
    host.verify_request = lambda request, address: accepted.append(address) or True
    return accepted


@pytest.fixture
def shop(cli, host, connections):
    repo = host.publish(Marketplace("shop", Plugin("notes").skill()))
    cli.ok("marketplace", "add", repo.url)
    return repo


def test_adding_a_marketplace_takes_one_connection(shop, connections):
    assert len(connections) == 1


def test_adding_an_entry_takes_one_connection(cli, shop, connections):
    connections.clear()
    cli.ok("add", "notes@shop")
    assert len(connections) == 1


def test_an_update_takes_one_connection(cli, shop, connections):
    cli.ok("add", "notes@shop")
    connections.clear()
    cli.ok("update")
    assert len(connections) == 1


def test_adding_what_is_installed_takes_none(cli, shop, connections):
    cli.ok("add", "notes@shop")
    connections.clear()
    cli.ok("add", "notes@shop")
    assert connections == []


def test_offline_takes_none(cli, shop, connections):
    connections.clear()
    assert cli.refused("add", "notes@shop", "--offline")["code"] == "offline"
    assert connections == []


def test_a_host_that_a_policy_refuses_is_not_dialled(cli, host, connections):
    url = host.publish(Plugin("notes").skill()).url
    Tree().file("policy.toml", 'allowed-sources = ["github:other/*"]').write(cli.store.parent)
    assert cli.refused("add", url)["code"] == "policy"
    assert connections == []


def test_a_known_pin_installs_while_its_host_is_down(cli, host, shop):
    cli.ok("add", "notes@shop")
    cli.ok("remove", "notes")
    host.stop()
    assert cli.plugin("add", "notes@shop")["status"] == "added"
