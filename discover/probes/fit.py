"""Fit: how much of the states' variance a description explains, on rows that it did not see."""

from dataclasses import dataclass

import numpy as np

from discover.probes.descriptions import Binding, RoleFiller, ShuffledSymbols
from discover.probes.study import Description, Encoder, Score, Study
from discover.subjects.splitting import distinct, split
from discover.subjects.subject import CannotTest, Subject
from discover.tpr.errors import Errors
from discover.tpr.inputs import Array


@dataclass(frozen=True)
class Fit:
    """Held-out R²."""

    tpr: Score
    bag_of_words: Score
    shuffled_symbols: Score


def r2(study: Study[Subject], description: Description[Encoder]) -> Score:
    study.check_rows()
    encoder = study.fitted(description)

    def predicted_and_real(batch: slice) -> tuple[Array, Array]:
        """With all of a row's sites side by side."""
        rows = study.test.rows[batch]
        real = np.asarray(study.test.states[batch], dtype=float).reshape(len(rows), -1)
        scales = 1 if study.weights is None else np.sqrt(study.weights)[study.block_of_row[batch]]
        return scales * encoder.encode(rows).reshape(len(rows), -1), scales * real

    errors = Errors.over(map(predicted_and_real, study.test.batches()))
    if errors.variance <= 0:
        raise CannotTest("the held-out states do not vary")
    return study.average(errors.r2_by_row)


def fit(study: Study[Subject], description: Binding) -> Fit:
    return Fit(
        tpr=r2(study, description),
        bag_of_words=r2(study, description.without_roles()),
        shuffled_symbols=r2(study, ShuffledSymbols(description)),
    )


def within_budget(study: Study[Subject], description: RoleFiller) -> RoleFiller:
    """With the best dims whose product is at most the width, chosen within the fit rows."""
    three_quarters = 3 * len(distinct(study.fit.rows)) // 4
    first, last = map(set, split(study.fit.rows, [three_quarters]))
    trial = Study(
        study.subject,
        fit=study.fit.where(first.__contains__),
        test=study.fit.where(last.__contains__),
        seed=study.seed,
    )
    width = study.fit.states.shape[1]
    full = trial.fitted(description.at_full_rank()).tpr
    # For each role dim, only the largest filler dim within the budget can be the best.
    filler_dims = {
        min(width // filler_dim, full.role_dim): filler_dim
        for filler_dim in range(1, min(width, full.filler_dim) + 1)
    }
    candidates = [description.with_dims(*dims) for dims in filler_dims.items()]
    return max(candidates, key=lambda candidate: float(r2(trial, candidate)))
