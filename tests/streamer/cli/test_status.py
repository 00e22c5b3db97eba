from herdless.cli.status_report import print_models
from herdless.files.reading import read_site
from herdless.settings.files import FileSettings
from herdless.settings.scoring import ScoringSettings


def test_a_thin_category_comes_last_and_does_not_claim_the_pooled_ratings(tmp_path, capsys):
    rows = [f"u{n},i{n % 100},{1 + n % 7 % 5},books,{n}" for n in range(3000)] + ["ann,kettle,5,aside,1"]
    (tmp_path / "ratings.csv").write_text("\n".join(["user_id,item_id,rating,category,timestamp", *rows]))
    site = read_site(tmp_path / "ratings.csv", FileSettings(), ScoringSettings())
    print_models(site.model_set.records(site.scoring.scale, 1))
    first, second = (line.split() for line in capsys.readouterr().out.splitlines()[1:3])
    assert first[:3] == ["books", "heard", "3,000"]
    assert second[:4] == ["aside", "heard", "too", "few"]
