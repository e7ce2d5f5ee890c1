"""From a tracker's exported CSV, a row per run, to a report. The runs here are made up."""

from pathlib import Path

import pandas as pd
import pytest


@pytest.mark.claim("ours-wins", "Our method beats the baseline by over a point of accuracy")
def test_ours_wins(evidence):
    runs = pd.read_csv(Path(__file__).with_name("runs.csv"))
    # A crashed run may have logged a score on its way. It counts against the claim.
    runs["accuracy"] = runs["accuracy"].where(runs["State"] == "finished")
    accuracy = runs.pivot(index="seed", columns="method", values="accuracy")
    evidence.greater(accuracy["ours"], accuracy["baseline"], 0.01, why="we report whole points.")
