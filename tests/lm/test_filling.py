"""Frames, their words, and the fit that is made from sums over batches."""

import tracemalloc
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from discover.lm.filling import fit as fitting
from discover.lm.filling.asking import roles_that_answers_need
from discover.lm.filling.filling import Filling
from discover.lm.filling.fit import Fit
from discover.lm.filling.frames import Frames, refilled
from discover.lm.filling.regression import Nested
from discover.lm.filling.sites import Group
from discover.lm.filling.words import WordVectors
from discover.lm.rows import Readout, Rows
from discover.study.experiments.language_tasks import THINGS
from discover.study.experiments.synthetic_models import MADE_UP, Binder, as_a_subject
from tests.helpers.models import homes, prompts

ROLES = ("name1", "city1", "name2", "city2")


def test_questions_answers_and_choices_follow_their_words():
    asked = {"question": " Who saw the cat? Cook", "answer": " cat", "choices": [" cat", " cook"]}
    row = {
        "sentence": "Cook saw the cat.",
        "roles": {"a": "cook", "b": "cat"},
        "questions": [asked],
    }
    (prompt,) = prompts([row, row | {"sentence": "A cook saw the cat."}])[:1]
    new = refilled(prompt, {"cook": "cat", "cat": "old owl"}, 0, asks=True)
    assert (new.text, new.fillers) == (" cat saw the old owl.", {"a": "cat", "b": "old owl"})
    assert [new.text[slice(*span)] for span in new.spans] == ["cat", "old owl"]
    assert new.questions[0][:3] == (" Who saw the old owl? Cat", " old owl", (" old owl", " cat"))


@pytest.mark.parametrize(
    ("answer", "needed"),
    [
        (lambda roles: roles["city1"], set()),
        (lambda roles: "yes", set()),
        (lambda roles: roles["city1"][::-1], {"city1"}),
        (lambda roles: max(roles["name1"], roles["name2"]), set(ROLES)),
    ],
)
def test_the_roles_that_an_answer_depends_on(answer, needed):
    rows = homes(100)
    for row in rows:
        row["questions"] = [{"question": " So:", "answer": " " + answer(row["roles"])}]
    assert roles_that_answers_need(prompts(rows)) == needed


def test_no_new_word_is_fitted_on_and_every_word_takes_every_role():
    rows = Rows.read(homes(40), Readout(), words=MADE_UP)
    filling = Filling(as_a_subject(Binder), rows, 0, lambda rows: None)
    fitted = Counter(word for row in filling.fit_rows for word in row.fillers.values())
    blocks = [
        {word for row in block for word in row.fillers.values()}
        for block in np.split(np.array(filling.test_rows), 10)
    ]
    assert sum(map(len, blocks)) == len(set().union(*blocks) - fitted.keys()) > 350
    for row, twin in zip(filling.fit_rows[::2], filling.fit_rows[1::2], strict=True):
        assert sorted(row.fillers.values()) == sorted(twin.fillers.values())
        assert not row.fillers.items() & twin.fillers.items()


class Linear:
    """Two layers of an exact TPR, with an offset for each frame."""

    def __init__(self, rng, width=8):
        whole = rng.normal(size=(len(MADE_UP) + 1, 5)).astype("f")
        self.vectors = WordVectors({word: n for n, word in enumerate(MADE_UP)}, whole, whole, None)
        self.maps = rng.normal(size=(20, 2 * width)).astype("f")

    def tokens(self, row):
        return {Group(0, ROLES): row.frame}

    def states(self, rows):
        words = [self.vectors.rows([row.fillers[role] for role in ROLES]) for row in rows]
        states = self.vectors.whole[words].reshape(len(rows), -1) @ self.maps
        return (states + [[100 * row.frame] for row in rows]).reshape(len(rows), 1, 2, -1)


def twins(count, words, rng):
    rows = homes(20)
    for row in rows[::2]:
        row["sentence"] = row["sentence"].replace("lives", "now lives")
    return Frames.of(prompts(rows), ROLES, 2, np.random.default_rng(0)).twins(words, count, rng)


@pytest.mark.parametrize("rows_at_once", [16, 2048])
def test_the_maps_are_recovered_whatever_the_batches(rng, monkeypatch, rows_at_once):
    monkeypatch.setattr(fitting, "MOST_ROWS_AT_ONCE", rows_at_once)
    sites, new = Linear(rng), twins(10, MADE_UP[1400:], rng)
    fit = Fit(
        sites, sites.vectors, twins(200, MADE_UP[:1000], rng), twins(40, MADE_UP[1000:1400], rng)
    )
    np.testing.assert_allclose(fit.nested(Group(0, ROLES), 1).maps, sites.maps[:, 8:], atol=0.01)
    np.testing.assert_allclose(fit.encode(new, Nested.tpr), sites.states(new), atol=0.05)


def test_memory_does_not_grow_with_the_rows(rng, monkeypatch):
    monkeypatch.setattr(fitting, "MOST_ROWS_AT_ONCE", 64)
    sites, choose, peaks = Linear(rng, width=1000), twins(10, MADE_UP[1000:], rng), []
    for rows in (twins(count, MADE_UP[:1000], rng) for count in (64, 640)):
        tracemalloc.start()
        Fit(sites, sites.vectors, rows, choose)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]


def test_a_verb_stays_a_verb_where_nothing_is_asked():
    rows = [
        {"sentence": f"So {a} {verb} {b}.", "roles": {"subject": a, "verb": verb, "object": b}}
        for a, b in pairwise(THINGS)
        for verb in MADE_UP[:2]
    ]
    rows = Rows.read(rows, Readout())
    filling = Filling(as_a_subject(Binder), rows, 0, lambda rows: None, "there are no answers")
    assert {row.fillers["verb"] for row in filling.fit_rows} == set(MADE_UP[:2])
    assert len({row.fillers["subject"] for row in filling.fit_rows}) > 500
    assert all(word.islower() for word in filling.pools["subject"])
