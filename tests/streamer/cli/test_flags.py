from herdless.settings.flags import connection_flags
from herdless.settings.service import ConnectionSettings


def test_the_flags_say_where_a_deployment_is_and_never_a_password():
    assert connection_flags(ConnectionSettings()) == ""
    redis = "rediss://ann:se,c/r@et@one:1/2?password=secret,redis://:secret@two:2"
    connection = ConnectionSettings(kafka="[::1]:1", redis=redis, redis_password="secret")
    assert connection_flags(connection) == "--kafka '[::1]:1' --redis rediss://one:1/2,redis://two:2"
