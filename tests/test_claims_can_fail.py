"""Each claim's own test function, on one subject where it is true and one where it is false."""

import inspect
from dataclasses import replace
from functools import cache
from importlib import import_module
from typing import NamedTuple

import pytest
import torch

from discover import Evidence
from discover.execution.devices import one_thread
from discover.execution.gathering import gathered
from discover.experiments.language_cases import CASES
from discover.networks import tasks
from discover.networks.spec import VariedData
from discover.subjects.language_model import LanguageModel
from discover.verdicts.evidence import judge
from tests import planted_models as models
from tests import planted_networks as planted
from tests.planted import ROOT
from tests.planted_networks import TPR, Bag, Lookup, PairTable

SEEDS = range(1000, 1005)
pytestmark = pytest.mark.filterwarnings("ignore::discover.ConvergenceWarning")


@cache
def measured(function, kind, spec):
    width = kind(spec, {}).states(tasks.splits(spec).test[:1]).shape[1]
    embedding = {"embedding.weight": torch.zeros(11, width)}
    with one_thread():
        return gathered([function(kind(replace(spec, seed=seed), embedding)) for seed in SEEDS])


@cache
def measured_model(function, kind, name):
    case = replace(CASES[name], has_a_ladder=False)
    model = LanguageModel(kind(), models.Tokenizer())
    with one_thread():
        return gathered([function(model, seed, case) for seed in SEEDS])


class PlantedLab:
    """`subject` is a kind of network, a function from a spec to one, or a language model."""

    seeds = SEEDS

    def __init__(self, subject):
        self.subject = subject

    def measure(self, function, spec):
        kind = self.subject if isinstance(self.subject, type) else self.subject(spec)
        if isinstance(spec.data, VariedData):  # A look-up is slow to read.
            spec = replace(spec, data=VariedData(rows=3000) if kind is Lookup else VariedData())
        # These mean nothing to a planted network, so claims share what was measured.
        return measured(function, kind, replace(spec, architecture="", recipe=None, head_l21=0))

    def measure_model(self, function, model, case):
        return measured_model(function, self.subject, next(n for n in CASES if CASES[n] is case))


def with_controls(kind):
    """The networks that serve as controls and ideals are what they should be."""
    controls = {"sort": Bag, "planted-tpr": TPR, "planted-pair-table": PairTable}
    return lambda spec: controls.get(spec.task) or controls.get(spec.architecture) or kind


def by_training(trained, untrained):
    return lambda spec: trained if spec.recipe.steps else untrained


def by_width(narrow, wide):
    return lambda spec: narrow if spec.width < 16 else wide


def by_head_penalty(plain, penalised):
    return lambda spec: penalised if spec.head_l21 else plain


class Pair(NamedTuple):
    claim: str
    true: object
    false: object
    params: dict = {}  # noqa: RUF012


CELL = {"task": "reverse", "architecture": "gru", "width": 32, "withheld": 3, "half": 5}
CELL |= {"head_l21": 0.01, "gpt2": None}
IN_A_LIST = {"case": "list", "test": "substitution"}
PAPER = {"architecture": "GRU"}
TPR_AND_CONTROLS, TABLE_AND_CONTROLS = with_controls(TPR), with_controls(PairTable)
PAIRS = [
    Pair("shown-1", TPR, Lookup),
    Pair("shown-2", TPR, Lookup),
    Pair("shown-2-fitted-baseline", TPR, Lookup),
    Pair("shown-3", TPR, Lookup),
    Pair("shown-4", planted.FourByFour, planted.NarrowPairTable),
    Pair("tpr-keeps-accuracy", TPR, Lookup),
    Pair("mean-tpr-collapses", TPR, planted.Stateless),
    Pair(
        "r2-shows-learning",
        by_training(TPR, planted.Untrained),
        by_training(Lookup, planted.Untrained),
    ),
    *(
        Pair(claim, TPR, Lookup, {"test": test})
        for claim in ("transformer", "converged-gru")
        for test in ("fit", "reinjection", "surgery")
    ),
    Pair("order-matters", TPR_AND_CONTROLS, with_controls(Lookup)),
    Pair("withheld-pairs", TPR, PairTable),
    Pair("white-box", TPR, PairTable, {"encoder": "tpr"}),
    Pair("white-box", PairTable, TPR, {"encoder": "pair-table"}),
    Pair("l21-on-factors", TPR_AND_CONTROLS, TABLE_AND_CONTROLS, {"against": "full rank"}),
    Pair(
        "l21-on-factors",
        with_controls(planted.SmallFillers),  # No cut in the roles finds this one.
        TABLE_AND_CONTROLS,
        {"against": "tuned rank"},
    ),
    Pair("not-shown-1", TPR, with_controls(Lookup), {"test": "size"}),
    Pair("not-shown-1", TPR, with_controls(planted.Squashed), {"test": "structure"}),
    Pair("not-shown-2", TPR, PairTable, {"rival": "pair table"}),
    Pair("not-shown-3", models.Binder, models.Memoriser, IN_A_LIST | {"against": "own word"}),
    *(
        Pair(
            "not-shown-4",
            by_head_penalty(planted.NoisyTPR, TPR),
            planted.NoisyTPR,
            {"quantity": quantity},
        )
        for quantity in ("role rank", "withheld accuracy")
    ),
    Pair("semantic-roles", planted.ByArgument, Lookup, {"against": "neither"}),
    Pair("semantic-roles", planted.ByArgument, Lookup, {"against": "position"}),
    Pair("semantic-surgery", TPR, Lookup, {"edit": "swap"}),
    Pair("semantic-surgery", TPR, Lookup, {"edit": "replace"}),
    Pair("capacity-threshold", by_width(Lookup, PairTable), PairTable),
    Pair("learned-roles", TPR, Lookup),
    Pair("learned-roles", TPR_AND_CONTROLS, TPR, {"task": "sort"}),
    Pair("paper-substitution", TPR, Lookup, PAPER),
    Pair("paper-schemes", TPR_AND_CONTROLS, with_controls(Lookup), PAPER),
    Pair("paper-surgery", TPR, Lookup, PAPER | {"edit": "swap"}),
    Pair("paper-withheld-pairs", TPR, PairTable, PAPER),
]


@pytest.fixture(scope="module")
def claim_tests():
    """Claim id → its test function and its markers."""
    names = [f"claims.{file.parent.name}.{file.stem}" for file in ROOT.glob("claims/*/test_*.py")]
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(ROOT / "examples/paper")
        modules = list(map(import_module, [*names, "test_paper"]))
    found = {}
    for function in (value for module in modules for value in vars(module).values()):
        marks = {mark.name: mark for mark in getattr(function, "pytestmark", ())}
        if "claim" in marks:
            found[marks["claim"].args[0]] = function, marks
    return found


def call(function, available):
    wanted = inspect.signature(function).parameters
    return function(**{name: value for name, value in available.items() if name in wanted})


@pytest.fixture
def run(claim_tests):
    def run(claim, subject, params):
        function, marks = claim_tests[claim]
        given = CELL | params | {"lab": PlantedLab(subject), "evidence": Evidence(SEEDS)}
        if "network" in marks:
            given["network"] = call(marks["network"].kwargs["spec"], given)
        call(function, given)
        return judge(given["evidence"])

    return run


@pytest.mark.parametrize("pair", PAIRS, ids=lambda p: "-".join([p.claim, *p.params.values()]))
def test_a_claim_can_be_won_and_lost(run, pair):
    for subject, verdict in ((pair.true, "supported"), (pair.false, "refuted")):
        cell = run(pair.claim, subject, pair.params)
        assert cell.verdict == verdict, (cell.reason, cell.a, cell.b, cell.ideal)


def language_cells(claim_tests, name):
    names, cells = claim_tests["not-shown-3"][1]["parametrize"].args
    return [dict(zip(names, cell, strict=True)) for cell in cells if cell[0] == name]


@pytest.mark.parametrize("name", CASES)
def test_every_case_of_the_language_model_can_be_won_and_lost(claim_tests, run, name):
    for params in language_cells(claim_tests, name):
        for subject, verdict in ((models.Binder, "supported"), (models.Memoriser, "refuted")):
            cell = run("not-shown-3", subject, params)
            assert cell.verdict == verdict, (params, cell.reason, cell.a, cell.b, cell.ideal)


@pytest.mark.parametrize(
    ("subject", "name", "test", "against", "verdict"),
    [
        (models.OwnWordReader, "list", "substitution", "own word", "refuted"),
        (models.OwnWordReader, "list", "swap first and third", "own word", "refuted"),
        (models.PairTable, "list", "substitution", "bag of words", "supported"),
        (models.PairTable, "list", "withheld pairs", "pair table", "refuted"),
        (models.PairTable, "new words", "substitution", "own word", "refuted"),
    ],
)
def test_the_impostors_of_a_language_model(run, subject, name, test, against, verdict):
    cell = run("not-shown-3", subject, {"case": name, "test": test, "against": against})
    assert cell.verdict == verdict, (cell.reason, cell.a, cell.b, cell.ideal)


def test_every_claim_has_its_pair(claim_tests):
    sound = {claim for claim in claim_tests if not claim.endswith("-as-written")}
    assert {pair.claim for pair in PAIRS} == sound


def test_the_notebooks_own_tests_cannot_tell_the_pair_apart(claim_tests, run):
    as_written = [claim for claim in claim_tests if claim.endswith("-as-written")]
    assert len(as_written) == 4
    for claim in as_written:
        (pair,) = (pair for pair in PAIRS if f"{pair.claim}-as-written" == claim)
        verdicts = [run(claim, subject, {}).verdict for subject in (pair.true, pair.false)]
        assert verdicts == ["void", "void"], claim


@pytest.mark.parametrize(
    ("claim", "subject", "params", "control"),
    [
        ("tpr-keeps-accuracy", Bag, {}, "bag of words"),
        ("mean-tpr-collapses", Lookup, {}, "own TPR must not collapse"),
        ("transformer", planted.Untrained, {"test": "fit"}, "over 0.95"),
        ("order-matters", TPR, {}, "on sort"),
    ],
)
def test_a_test_that_could_not_tell_is_void(run, claim, subject, params, control):
    cell = run(claim, subject, params)
    assert cell.verdict == "void"
    assert control in cell.reason
