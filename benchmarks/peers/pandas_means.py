"""Each item's mean rating in pandas. With `tuned`, it reads only the two columns needed, through Arrow."""

import sys

import pandas as pd

file, out, manner = sys.argv[1:]
options = {"engine": "pyarrow", "usecols": ["item_id", "rating"]} if manner == "tuned" else {}
pd.read_csv(file, **options).groupby("item_id", sort=False)["rating"].mean().to_csv(out)
