from contextlib import suppress

import pytest

from herdless.errors import DeniedError, InputError, UnreachableError
from herdless.settings.service import ConnectionSettings
from herdless.stack.ports import free_port
from herdless.tables import connection
from herdless.tables.connection import REDIS_ERRORS, connect, is_cluster
from tests.chaos.proxy import RedisProxy
from tests.support.redis_nodes import command, follow, promote, redis_cluster, redis_pair
from tests.support.servers import running_redis, wait_until


def writes(client):
    with suppress(*REDIS_ERRORS):
        return client.set("key", "after")


@pytest.fixture(autouse=True)
def eager(monkeypatch):
    monkeypatch.setattr(connection, "RECONNECT_SECONDS", 0.2)


@pytest.mark.parametrize("demoted", [True, False])
def test_a_client_follows_a_name_that_moves_to_another_server(tmp_path, demoted):
    with redis_pair(tmp_path) as (old, new), RedisProxy(old.port) as name:
        client = connect(ConnectionSettings(redis=name.url))
        client.set("key", "before")
        promote(new)
        name.lead_to(new.port)
        if demoted:
            follow(old, new)
        wait_until(lambda: writes(client) and command(new, "GET", "key") == b"after", "a write to the new primary")


def test_the_primary_is_found_among_several_servers(tmp_path):
    with redis_pair(tmp_path) as (old, new):
        settings = ConnectionSettings(redis=f"redis://127.0.0.1:{free_port()}/2, {new.url}/2,{old.url}/2")
        client = connect(settings)
        assert client.set("key", "before")
        old.kill()
        with pytest.raises(UnreachableError, match="none of the servers is a primary"):
            connect(settings)
        promote(new)
        wait_until(lambda: writes(client), "a write to the new primary")
        assert list(command(new, "INFO", "keyspace")) == ["db2"]


def test_a_cluster_is_reached_through_any_of_its_listed_nodes(tmp_path):
    with redis_cluster(tmp_path, 1) as (node,):
        client = connect(ConnectionSettings(redis=f"redis://127.0.0.1:{free_port()},{node.url}"))
        assert is_cluster(client) and writes(client)


def test_a_user_needs_no_dangerous_command_and_a_password_may_hold_a_comma(tmp_path):
    with running_redis(tmp_path) as server:
        command(server, "ACL", "SETUSER", "worker", "on", ">a,b", "~herdless:*", "+@all", "-@dangerous")
        assert connect(ConnectionSettings(redis=server.url.replace("//", "//worker:a,b@"))).set("herdless:key", 1)
        with pytest.raises(DeniedError, match="refused the password"):
            connect(ConnectionSettings(redis=server.url.replace("//", "//worker:wrong@")))


def test_a_list_of_bare_addresses_is_refused():
    with pytest.raises(InputError, match="several such URLs"):
        connect(ConnectionSettings(redis="redis://127.0.0.1:1,127.0.0.1:2"))
