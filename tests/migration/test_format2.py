"""Today's format, as stored bytes. If this fails, a change needs a new format: see docs/contributing.md."""

from pathlib import Path

from tests.migration.samples import Sample
from tests.support.reference import Reference
from tests.support.site import LiveSite

SAMPLE = Sample(Path(__file__).with_name("format2"))


def test_a_worker_goes_on_from_the_stored_tables_and_records(tmp_path, kafka, redis_server):
    with LiveSite(tmp_path, kafka=kafka.address, redis=redis_server.url) as site:
        SAMPLE.restore(site)
        site.start_worker()
        status = site.settle()
        SAMPLE.assert_held_by(site.tables())
        assert {model["category"] for model in status["models"] if model["pinned"]} == {"books"}
        reference = Reference(SAMPLE.events["ratings"], erasures=SAMPLE.events["erasures"])
        assert {item: score["histogram"] for item, score in site.latest("scores").items()} == reference.histograms()
        assert not status["refit_failure"]
        site.run("export", tmp_path / "export")
    for kind in "ratings", "choices", "impressions", "verdicts":
        stored, written = (folder / "export" / f"{kind}.jsonl" for folder in (SAMPLE.folder, tmp_path))
        assert sorted(written.read_text().splitlines()) == sorted(stored.read_text().splitlines())
