"""From lm-evaluation-harness's samples, and from a long CSV, to a report and a regression gate."""

from pathlib import Path

import pandas as pd
import pytest

HERE = Path(__file__).parent


def harness_scores(folder, task, metric="acc", answer_filter="none"):
    """The latest that `lm_eval --log_samples --output_path FOLDER` wrote, by item."""
    files = sorted((HERE / folder).rglob(f"samples_{task}_2*.jsonl"))
    assert len({file.parent for file in files}) == 1, f"{folder} needs one model's {task}: {files}"
    samples = pd.read_json(files[-1], lines=True, dtype={"doc_hash": str})
    # An item has a row for each filter. By its hash, a changed item cannot pass for the old one.
    return samples[samples["filter"] == answer_filter].set_index("doc_hash")[metric]


@pytest.mark.claim("no-regression", "The new model loses under 2 points of accuracy")
@pytest.mark.parametrize("task", ["agreement"])
def test_no_regression(task, evidence):
    new, stored = harness_scores("new", task), harness_scores("stored", task)
    words = {"scale": "accuracy", "names": ("the new model", "the stored one"), "unit": "item"}
    evidence.no_worse(new, stored, 0.02, over="items", lower_is_better=False, **words)


@pytest.mark.claim("ours-wins", "On made-up scores, ours is more accurate than the baseline")
def test_ours_wins(evidence):
    rows = pd.read_csv(HERE / "scores.csv", index_col="item")  # Two attempts at each item
    ours, baseline = (rows[rows["model"] == name] for name in ("ours", "baseline"))
    words = {"scale": "accuracy", "names": ("ours", "the baseline")}
    evidence.greater(ours.score, baseline.score, over="items", clusters=ours.passage, **words)
