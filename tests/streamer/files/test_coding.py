import random

import polars as pl
import pytest

from herdless.files import coding


@pytest.mark.parametrize("distinct", [1, 254, 255, 256, 3000])
@pytest.mark.parametrize("piece", [64, 10**6])
def test_each_text_gets_one_code_in_order_of_appearance(distinct, piece, monkeypatch):
    monkeypatch.setattr(coding, "PIECE", piece)
    rng, coder, column = random.Random(distinct), coding.Coder(), []
    texts = [None, "", *(f"{'a long prefix, é ' * (n % 2)}{n}" for n in range(distinct))]
    for _ in range(30):
        column += [None] * rng.choice([0, 0, 7])
        batch = rng.choices(texts, k=rng.randrange(400))
        coder.add(len(column), pl.Series(batch, dtype=pl.String))
        column += batch
    expected = [text or "" for text in [*column, None]]
    codes, values = coder.finish(len(expected))
    assert values.gather(codes).to_list() == expected
    assert values.to_list() == list(dict.fromkeys(["", *expected]))
