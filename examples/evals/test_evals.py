"""From lm-evaluation-harness's samples, and from a long CSV, to a report and a regression gate."""

import re
from pathlib import Path

import pandas as pd
import pytest

HERE = Path(__file__).parent


def harness_scores(folder, task, metric="acc", answer_filter="none"):
    """The latest that `lm_eval --log_samples --output_path FOLDER` wrote, by item."""
    # The whole name must match, or `sums` would take the files of `sums_2digit`.
    name = re.compile(rf"samples_{re.escape(task)}_\d{{4}}-\d\d-\d\dT[\d.-]+\.jsonl")
    files = sorted(file for file in (HERE / folder).rglob("*.jsonl") if name.fullmatch(file.name))
    assert len({file.parent for file in files}) == 1, f"{folder} needs one model's {task}: {files}"
    samples = pd.read_json(files[-1], lines=True, dtype={"doc_hash": str})
    metrics, filters = sorted(set(samples["metrics"].explode())), sorted(set(samples["filter"]))
    if metric not in metrics or answer_filter not in filters:
        raise ValueError(
            f"{task} has the metrics {metrics} and the filters {filters}: give one of each as "
            f"metric and answer_filter, in place of {metric!r} and {answer_filter!r}"
        )
    samples = samples[samples["filter"] == answer_filter]  # An item has a row for each filter.
    # With its hash in its key, a changed item cannot pass for the old one.
    keys = samples["doc_id"].astype(str) + " (" + samples["doc_hash"].str[:8] + ")"
    return samples[metric].set_axis(keys.rename("item"))


@pytest.mark.claim("no-regression", "The new model loses under 2 points of accuracy")
@pytest.mark.parametrize("task", ["agreement"])
def test_no_regression(task, evidence):
    new, stored = harness_scores("new", task), harness_scores("stored", task)
    words = {"scale": "accuracy", "names": ("the new model", "the stored one")}
    evidence.no_worse(new, stored, 0.02, over="items", lower_is_better=False, **words)


@pytest.mark.claim("ours-wins", "On made-up scores, ours is more accurate than the baseline")
def test_ours_wins(evidence):
    rows = pd.read_csv(HERE / "scores.csv", index_col="item")  # Two attempts at each item
    ours, baseline = (rows[rows["model"] == name] for name in ("ours", "baseline"))
    words = {"scale": "accuracy", "names": ("ours", "the baseline")}
    items = {"over": "items", "repeats": True, "clusters": ours.passage}
    evidence.greater(ours.score, baseline.score, **items, **words)
