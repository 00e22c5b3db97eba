import pytest

from herdless.errors import InputError
from herdless.http.access import check_exposure
from herdless.http.api import ROUTES
from herdless.settings.http import HttpSettings
from tests.streamer.http.serving import serving

TOKEN = "s3cret-token"
GUARDED = [*(route.path.replace("{id}", "kettle") for route in ROUTES), "/metrics", "/openapi.json", "/nowhere"]


def test_a_token_guards_all_but_health_and_the_empty_page(live):
    with serving(live.connection, http_token=TOKEN) as api:
        api.wait_until_ready()
        assert {api.ask(path).status for path in GUARDED} == {401}
        for wrong in "", TOKEN, "Bearer ", f"Bearer {TOKEN}x", f"Bearer {TOKEN[:-1]}", f"Basic {TOKEN}", "Bearer é":
            reply = api.ask("/v1/top", headers={"Authorization": wrong})
            assert (reply.status, reply.headers["WWW-Authenticate"]) == (401, "Bearer")
        assert api.ask("/v1/top", token=TOKEN).status == 401
        assert api.ask("/v1/top", headers={"Authorization": f"bearer {TOKEN}", "Host": "shop.example"}).status == 200
        for path in "/health/live", "/health/ready", "/", "/assets/dashboard.js":
            reply = api.ask(path)
            assert reply.status == 200
            assert TOKEN not in reply.text


def test_loopback_answers_only_to_its_own_names(api):
    for host in "localhost", "LOCALHOST:6066", "127.0.0.1:1", "[::1]:6066":
        assert api.ask("/v1/models", headers={"Host": host}).status == 200
    for host in "rebound.example", "localhost.example:6066", "127.0.0.1.example", "[x":
        assert api.ask("/v1/models", headers={"Host": host}).json["error"] == "unknown_host"
    assert {api.ask(path, headers={"Host": "rebound.example"}).status for path in GUARDED} == {403}


@pytest.mark.parametrize(("names", "other"), [(None, 200), ("proxy, Herdless", 403)])
def test_a_private_network_checks_names_once_it_has_some(vacant, names, other):
    with serving(vacant, http_host="0.0.0.0", private_network=True, http_names=names) as api:
        assert api.ask("/metrics", headers={"Host": "herdless:6066"}).status == 200
        assert api.ask("/metrics", headers={"Host": "other"}).status == other


def test_unsafe_settings_are_refused():
    with pytest.raises(InputError, match="beyond loopback"):
        check_exposure(HttpSettings(http_host="0.0.0.0", http_token=""))
    with pytest.raises(InputError, match="no spaces or line ends"):
        HttpSettings(http_token="token\n")


def test_a_malformed_request_leaves_no_token_in_the_log(api, live):
    assert api.ask("/v1/top", headers={"Authorization": f"Bearer {TOKEN}\x01"}).status == 400
    assert TOKEN not in live.worker.output


@pytest.mark.parametrize("path", ["/", "/v1/models", "/nowhere"])
def test_every_response_has_a_strict_policy(api, path):
    headers = api.ask(path).headers
    assert "default-src 'none'; script-src 'self';" in headers["Content-Security-Policy"]
    assert "unsafe-inline" not in headers["Content-Security-Policy"]
    assert headers["X-Content-Type-Options"] == "nosniff"
    assert "Access-Control-Allow-Origin" not in headers
