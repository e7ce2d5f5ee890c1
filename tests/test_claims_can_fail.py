"""Each claim's own test function, run on networks built so that its answer is known."""

import inspect
from dataclasses import dataclass, field, replace
from importlib import import_module

import numpy as np
import pytest
import torch

from discover import Evidence
from discover.execution.devices import one_thread
from discover.execution.gathering import gathered
from discover.networks import tasks
from discover.networks.network import Network
from discover.networks.spec import VariedData
from discover.subjects.continuation import Continuation
from discover.verdicts.evidence import judge
from tests.planted_models import Binder, Memoriser, OwnWordReader

SEEDS = range(1000, 1005)
LETTER = tasks.FIRST_LETTER


@dataclass(frozen=True)
class Exact(Network):
    """One dimension per position and letter, read back by argmax: a TPR, and no more."""

    def states(self, rows):
        longest = max(map(len, self.splits.train))
        symbols = tasks.padded(rows, longest).numpy()[..., None]
        return (symbols == np.arange(LETTER, LETTER + 8)).reshape(len(rows), -1) * 1.0

    def read(self, states):
        slots = states.reshape(len(states), -1, 8)
        rows = (slots.argmax(2) + LETTER).tolist()
        if not isinstance(self.spec.data, VariedData):
            return list(map(tuple, rows))
        lengths = (slots.sum(2) > 0.5).sum(1).clip(min=1)
        return [tuple(row[:length]) for row, length in zip(rows, lengths, strict=True)]

    def _predict(self, states, fed):
        said = tasks.targets(self.spec, self.read(np.asarray(states)))[:, 1:]
        return torch.nn.functional.pad(said, (0, 12), value=tasks.EOS)[:, : fed.shape[1]]


@dataclass(frozen=True)
class Lookup(Exact):
    """A random vector for each whole sequence: perfect at its task, with no structure at all."""

    known: dict = field(default_factory=dict)

    def states(self, rows):
        for row in rows:
            if row not in self.known:
                self.known[row] = np.random.default_rng([self.spec.seed, *row]).normal(
                    size=self.spec.width
                )
        return np.array([self.known[row] for row in rows])

    def read(self, states):
        rows, vectors = list(self.known), np.array(list(self.known.values()), dtype=np.float32)
        closeness = states.astype(np.float32) @ vectors.T - np.square(vectors).sum(1) / 2
        return [rows[i] for i in closeness.argmax(1)]


class Bag(Exact):
    """Counts of letters. It can only answer as if the input had been sorted."""

    def states(self, rows):
        return super().states([tuple(sorted(row)) for row in rows]).reshape(len(rows), -1, 8).sum(1)

    def read(self, states):
        rank = np.arange(max(map(len, self.splits.train))) + 0.5
        return list(
            map(tuple, ((states.cumsum(1)[:, None] < rank[:, None]).sum(2) + LETTER).tolist())
        )


class Stateless(Exact):
    """A decoder that does well without its state, as one might from the prefix alone."""

    def scores(self, states, rows):
        return np.full(len(rows), 0.9)


class Untrained(Exact):
    def read(self, states):
        return super().read(np.zeros_like(states))


class UntrainedLookup(Untrained, Lookup):
    pass


class PlantedLab:
    def __init__(self, build):
        self.build, self.seeds = build, SEEDS

    def measure(self, function, spec, **options):
        if isinstance(spec.data, VariedData):
            spec = replace(spec, data=VariedData(rows=3000))
        kind = self.build if isinstance(self.build, type) else self.build(spec)
        embedding = {"embedding.weight": torch.zeros(11, kind(spec, {}).states([(3, 4)]).shape[1])}
        with one_thread():
            found = [
                function(kind(replace(spec, seed=seed), embedding), **options) for seed in SEEDS
            ]
        return gathered(found)


def white_boxes(tpr, other):
    return lambda spec: tpr if spec.architecture == "planted-tpr" else other


def by_training(trained, untrained):
    return lambda spec: trained if spec.recipe.steps else untrained


def by_width(narrow, wide):
    return lambda spec: narrow if spec.width < 16 else wide


CELL = {"task": "reverse", "architecture": "gru", "width": 32, "withheld": 3, "half": 5}
CASES = [
    ("shown-1", {}, Lookup, "refuted"),
    ("shown-1", {}, Exact, "supported"),
    ("shown-2", {}, Lookup, "refuted"),
    ("shown-2-fitted-baseline", {}, Lookup, "refuted"),
    ("shown-2-fitted-baseline", {}, Exact, "supported"),
    ("shown-3", {}, Lookup, "refuted"),
    ("shown-3", {}, Exact, "supported"),
    ("shown-4", {}, Lookup, "void"),
    ("shown-4", {}, Exact, "void"),
    ("tpr-keeps-accuracy", {}, Lookup, "refuted"),
    ("tpr-keeps-accuracy", {}, Bag, "void"),
    ("tpr-keeps-accuracy", {}, Exact, "supported"),
    ("mean-tpr-collapses", {}, Stateless, "refuted"),
    ("mean-tpr-collapses", {}, Lookup, "void"),
    ("r2-shows-learning", {}, by_training(Lookup, Untrained), "refuted"),
    ("r2-shows-learning", {}, by_training(Exact, UntrainedLookup), "supported"),
    ("transformer", {"test": "fit"}, Lookup, "refuted"),
    ("transformer", {"test": "fit"}, Untrained, "void"),
    ("converged-gru", {"test": "reinjection"}, Lookup, "refuted"),
    ("converged-gru", {"test": "surgery"}, Lookup, "refuted"),
    ("order-matters", {}, Lookup, "refuted"),
    ("order-matters", {}, Exact, "void"),
    ("withheld-pairs", {}, Lookup, "refuted"),
    ("white-box", {"encoder": "tpr"}, Exact, "refuted"),
    ("l21-on-factors", {"against": "tuned rank"}, Lookup, "refuted"),
    ("not-shown-1", {"test": "size"}, white_boxes(Exact, Lookup), "refuted"),
    ("not-shown-1", {"test": "size"}, Exact, "supported"),
    ("not-shown-2", {"rival": "pair table"}, Exact, "refuted"),
    ("not-shown-4", {"quantity": "withheld accuracy", "head_l21": 0.01}, Lookup, "void"),
    ("semantic-roles", {"against": "neither"}, Lookup, "refuted"),
    ("semantic-surgery", {"edit": "swap"}, Lookup, "refuted"),
    ("semantic-surgery", {"edit": "swap"}, Exact, "supported"),
    ("capacity-threshold", {}, Exact, "refuted"),
    ("capacity-threshold", {}, by_width(Lookup, Exact), "supported"),
]


@pytest.fixture(scope="module")
def claim_tests(pytestconfig):
    """Claim id → its test function and its markers."""
    found = {}
    for file in (pytestconfig.rootpath / "claims").glob("*/test_*.py"):
        for function in vars(import_module(f"claims.{file.parent.name}.{file.stem}")).values():
            marks = {mark.name: mark for mark in getattr(function, "pytestmark", ())}
            if "claim" in marks:
                found[marks["claim"].args[0]] = function, marks
    return found


def call(function, available):
    wanted = inspect.signature(function).parameters
    return function(**{name: value for name, value in available.items() if name in wanted})


@pytest.mark.filterwarnings("ignore::discover.ConvergenceWarning")
@pytest.mark.parametrize(("claim", "params", "build", "verdict"), CASES)
def test_on_a_planted_network(claim_tests, claim, params, build, verdict):
    function, marks = claim_tests[claim]
    cell, evidence = CELL | params, Evidence(SEEDS)
    network = call(marks["network"].kwargs["spec"], cell)
    call(function, cell | {"network": network, "lab": PlantedLab(build), "evidence": evidence})
    cell = judge(evidence)
    assert cell.verdict == verdict, (cell.reason, cell.per_seed)


def test_every_sound_claim_has_a_false_case(claim_tests):
    covered = {claim for claim, _, _, verdict in CASES if verdict != "supported"} | {"not-shown-3"}
    assert covered == {claim for claim in claim_tests if not claim.endswith("as-written")}


@pytest.mark.parametrize(
    ("model", "test", "against", "verdict"),
    [
        *((Binder, test, "own word", "supported") for test in ("substitution", "swap", "replace")),
        *((Memoriser, test, "own word", "refuted") for test in ("substitution", "swap", "replace")),
        (Binder, "swap", "bag of words", "supported"),
        (OwnWordReader, "substitution", "own word", "void"),
    ],
)
def test_not_shown_3_on_a_planted_model(claim_tests, monkeypatch, model, test, against, verdict):
    class Lab:
        def measure_model(self, function, model, case):
            small = replace(case, fit_rows=200, test_rows=20, is_mapped=False)
            return gathered([function(model, seed, small) for seed in SEEDS])

    monkeypatch.setattr(Continuation, "checked", lambda model, prefix, ids: model)
    evidence = Evidence(SEEDS)
    with one_thread():
        claim_tests["not-shown-3"][0]("list", test, against, model(), Lab(), evidence)
    assert judge(evidence).verdict == verdict
