"""The analyses on a subject whose structure is synthetic, and that is none of our own kinds."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from discover.auditor.analyses import surgery
from discover.auditor.analyses.estimators import PairTable
from discover.auditor.analyses.holdout import Holdout, sample_of
from discover.auditor.analyses.scores import accuracy, r2
from discover.auditor.analyses.surgery import without_an_edit
from discover.auditor.analyses.synthetic import matched_noise
from discover.auditor.splitting import distinct, split
from discover.auditor.subjects import CannotTest, Row
from discover.study.analyses.edits import damage, every_swap, replacements, steering
from discover.study.analyses.exact_tpr import RoleFiller
from discover.study.analyses.residual import residual
from discover.study.analyses.scores import fit, substitution
from discover.study.analyses.withheld_pairs import withheld_pairs, withhold
from tests.helpers import synthetic

LEFT_TO_RIGHT = RoleFiller("left-to-right")


@dataclass(frozen=True)
class Summed:
    """It adds up a table's vectors, and answers with the best symbol for each position."""

    table: np.ndarray

    def states(self, rows):
        return synthetic.states_of(self.table, [row.symbols for row in rows]) - 3

    def answers(self, rows):
        return [row.symbols for row in rows]

    def run(self, states, inputs, wanted):
        weights = states @ np.linalg.pinv(self.table.reshape(-1, self.table.shape[2]))
        read = weights.reshape(len(states), *self.table.shape[:2]).argmax(2)
        return (read == self.answers(wanted)).all(1) * 1.0


def holdout_of(table, rng, blocks=1):
    rows = [Row(tuple(row)) for row in synthetic.sequences(rng, 900, lengths=(4, 4))]
    subject = Summed(table)
    test, fit_rows = split(rows, [200], rng)
    return Holdout(subject, sample_of(subject, fit_rows), sample_of(subject, test), (1000,), blocks)


@pytest.fixture
def holdout(rng):
    return holdout_of(synthetic.pair_table(rng, roles=4, width=40), rng)


def test_fit_substitution_and_residual(holdout):
    explained = fit(holdout, LEFT_TO_RIGHT)
    assert explained.tpr == pytest.approx(1)
    assert explained.bag_of_words == pytest.approx(1 / 4, abs=0.1)
    assert explained.shuffled_symbols < 0.05
    found = substitution(holdout, LEFT_TO_RIGHT)
    assert (found.real_states, found.tpr) == (1, 1)
    assert max(found.bag_of_words, found.shuffled_symbols) < 0.1
    assert residual(holdout, LEFT_TO_RIGHT).share < 1e-9


def test_surgery(holdout, rng):
    rows = holdout.test.rows
    for drawn in (every_swap(rows), replacements(rows, range(8), 2, rng)):
        found = steering(holdout, LEFT_TO_RIGHT, drawn)
        assert (found.tpr, found.ideal, without_an_edit(holdout, drawn)) == (1, 1, 0)
        assert found.noise < 0.05
    found = damage(holdout, LEFT_TO_RIGHT, surgery.one_swap(rows, rng))
    assert (found.no_edit, found.tpr) == (1, 0)
    assert found.pull > 0.9
    with pytest.raises(CannotTest):
        steering(holdout, LEFT_TO_RIGHT, [surgery.Edit(i, row) for i, row in enumerate(rows)])


def test_withheld_pairs_tell_a_tpr_from_a_table(holdout, rng):
    def has_pair(row):
        return any(symbol == i for i, symbol in enumerate(row.symbols))

    of_a_tpr = holdout_of(synthetic.tpr_table(rng, roles=4, dims=(2, 4)), rng)
    found = withheld_pairs(withhold(of_a_tpr, has_pair), LEFT_TO_RIGHT.with_l21("auto"), r2)
    assert found.tpr > 0.99 > 0.9 > max(found.pair_table, found.full_rank)
    found = withheld_pairs(withhold(holdout, has_pair), LEFT_TO_RIGHT.with_l21("auto"), accuracy)
    assert found.tpr < 0.5


def test_blocks_average_to_the_whole(rng):
    holdout = holdout_of(synthetic.pair_table(rng, roles=4), rng, blocks=10)
    by_block = r2(holdout, RoleFiller("bag-of-words"))
    whole = r2(replace(holdout, blocks=1), RoleFiller("bag-of-words"))
    assert len(set(by_block)) == 10
    assert by_block.mean() == pytest.approx(whole, abs=0.005)


def test_noise_matches_each_rows_norm(rng):
    changes = rng.normal(size=(9, 5)) * np.arange(9)[:, None]
    norms = np.linalg.norm([changes, matched_noise(changes, rng)], axis=2)
    np.testing.assert_allclose(*norms)


def test_the_pair_table_falls_back_on_the_filler(rng):
    holdout = holdout_of(synthetic.bag_table(rng), rng)
    apart = withhold(holdout, lambda row: row.symbols[0] == 0)
    assert r2(apart, PairTable("left-to-right")) == pytest.approx(1)


@given(
    st.lists(st.tuples(st.integers(0, 9))), st.lists(st.integers(0, 4), max_size=3), st.booleans()
)
def test_a_split_loses_no_row_and_parts_no_copies(rows, sizes, at_random):
    parts = split(rows, sizes, np.random.default_rng(0) if at_random else None)
    assert sorted(row for part in parts for row in part) == sorted(rows)
    assert sum(len(distinct(part)) for part in parts) == len(set(rows))
    if sum(sizes) <= len(set(rows)):
        assert [len(distinct(part)) for part in parts[:-1]] == sizes
