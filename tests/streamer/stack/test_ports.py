from herdless.stack import ports


def test_a_port_that_the_user_chose_is_not_given_to_another_server(monkeypatch):
    chosen, other = ports.free_port(), ports.free_port()
    monkeypatch.setattr(ports, "_candidates", iter([chosen, other]))
    ports.require_free(chosen, "--kafka-port")
    assert ports.free_port() == other
