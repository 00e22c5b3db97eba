"""Train RecTools' SASRec on FOLDER/known.csv, and list ten items for each history in FOLDER/asked.csv.

It runs in an environment of its own. After each round of epochs it prints a line of JSON: the lists, and the CPU
seconds that training has taken so far.
"""

import json
import sys
import time
from pathlib import Path

import pandas as pd
import torch
from pytorch_lightning import Trainer, seed_everything
from rectools.dataset import Dataset
from rectools.models import SASRecModel

LENGTH, LEAST_EVENTS, ROUND = 50, 5, 10


def dataset(events: pd.DataFrame) -> Dataset:
    return Dataset.construct(events.assign(weight=1.0, datetime=pd.to_datetime(events.index, unit="s")))


def trainer() -> Trainer:
    quiet = dict.fromkeys(["logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"], False)
    return Trainer(accelerator="cpu", max_epochs=ROUND, **quiet)


def main(folder: Path, rounds: int) -> None:
    seed_everything(0, verbose=False)
    torch.set_num_threads(1)
    known, asked = pd.read_csv(folder / "known.csv"), pd.read_csv(folder / "asked.csv")
    known = known[known.groupby("item_id")["item_id"].transform("size") >= LEAST_EVENTS]
    asked = asked[asked["item_id"].isin(known["item_id"])]
    # The model learns only from the end of each history, so a long one is cut into several.
    part = known.groupby("user_id").cumcount(ascending=False) // (LENGTH + 1)
    training, histories = dataset(known.assign(user_id=known["user_id"] * 1000 + part)), dataset(asked)
    model = SASRecModel(
        n_factors=64,
        n_heads=1,
        session_max_len=LENGTH,
        dropout_rate=0.3,
        batch_size=32,
        lr=0.003,
        get_trainer_func=trainer,
    )
    seconds = 0.0
    for done in range(1, rounds + 1):
        began = time.process_time()
        model.fit_partial(training, ROUND, ROUND)
        seconds += time.process_time() - began
        lists = model.recommend(asked["user_id"].unique(), histories, k=10, filter_viewed=True)
        result = {"epochs": done * ROUND, "seconds": seconds} | lists[["user_id", "item_id"]].to_dict("list")
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
