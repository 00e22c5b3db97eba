from contextlib import closing

from herdless.admin.pinning import restore_pins
from herdless.kafka import clients
from herdless.tables.fits import Fits


def test_restoring_pins_outlasts_a_rival_claim(site, context, monkeypatch):
    tables, scoring, commit = context.tables, context.settings.scoring, Fits.commit

    def overtaken(fits, *arguments):
        monkeypatch.setattr(Fits, "commit", commit)
        Fits(tables.client, tables.deployment).claim()
        commit(fits, *arguments)

    with closing(clients.producer(site.connection)) as producer:
        producer.send(context.topics.pins, b"any record moves the end", b"books").get()
    monkeypatch.setattr(Fits, "commit", overtaken)
    restore_pins(tables, context.topics, scoring)
    assert tables.fits.latest().pins == 1
