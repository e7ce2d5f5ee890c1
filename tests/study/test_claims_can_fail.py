"""Each claim's own test function, on one subject where it is true and one where it is false."""

import inspect
import re
from dataclasses import replace
from functools import cache
from importlib import import_module
from itertools import product
from typing import NamedTuple

import pytest

from discover import Evidence
from discover.stats.evidence import allow_ties, judge
from discover.study.experiments import synthetic_models as models
from discover.study.experiments.argmax import ANSWER
from discover.study.experiments.holdouts import task_accuracy
from discover.study.experiments.learning import place_told_by_chance, roles_learnt
from discover.study.gathering import by_seed, gathered
from discover.study.networks.catalogue import converged, with_many_symbols
from discover.study.networks.spec import VariedData
from discover.study.networks.synthetic import (
    Bag,
    Decoy,
    FlatFillers,
    FourByFour,
    Memoriser,
    SyntheticSpec,
    TableNetwork,
    TPRNetwork,
    WordPlusPlace,
    synthetic_like,
)
from discover.study.networks.synthetic_binders import WeightedBagNetwork
from discover.study.threads import one_thread
from tests.helpers import networks as more
from tests.helpers.files import ROOT

SEEDS = range(1000, 1005)
pytestmark = pytest.mark.filterwarnings("ignore::discover.ConvergenceWarning")


@cache
def measured(function, spec):
    with one_thread():
        return gathered([function(replace(spec, seed=seed).built()) for seed in SEEDS])


@cache
def measured_model(function, model):
    with one_thread():
        return by_seed([function(model, SEEDS[0])], len(SEEDS))


class PlantedRunner:
    """In place of a trained network it has a planted one: a kind, or one by the network's spec."""

    seeds = SEEDS

    def __init__(self, subject):
        self.subject = subject

    def measure(self, function, spec):
        if not isinstance(spec, SyntheticSpec):
            kind = self.subject if isinstance(self.subject, type) else self.subject(spec)
            # The paper's networks have many more rows.
            if isinstance(spec.data, VariedData) and not spec.embedding:
                spec = replace(spec, data=getattr(kind, "data", VariedData()))
            spec = synthetic_like(
                kind, spec, 16 if issubclass(kind, FourByFour) else getattr(kind, "width", None)
            )
        if function in (
            roles_learnt,
            place_told_by_chance,
        ):  # Planted roles are plain to see, and the search is slow.
            spec = replace(spec, data=VariedData(rows=4000))
        return measured(function, spec)

    measure_model = staticmethod(measured_model)


def with_controls(kind):
    """The networks that serve as controls and ideals are what they should be."""
    controls = {"sort": Bag, "planted-tpr": TPRNetwork, "planted-pair-table": TableNetwork}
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
CELL |= {"head_l21": 0.01}
# No case of these holds on the networks, so there is no pass to explain away.
HOLD_NOWHERE = {"capacity-threshold"} | {f"not-shown-{n}" for n in (1, 2, 4)}
PAPER = {"architecture": "GRU"}
TPR_AND_CONTROLS, TABLE_AND_CONTROLS = with_controls(TPRNetwork), with_controls(TableNetwork)
PAIRS = [
    Pair("shown-1", TPRNetwork, Memoriser),
    Pair("shown-2", TPRNetwork, Memoriser),
    Pair("shown-2-fitted-baseline", TPRNetwork, Bag),
    Pair("shown-3", TPRNetwork, Decoy),
    Pair("shown-4", FourByFour, FlatFillers),
    Pair("tpr-keeps-accuracy", TPRNetwork, Decoy),
    Pair("mean-tpr-collapses", TPRNetwork, more.Stateless),
    *(
        Pair(
            "transformer", TPRNetwork, Decoy if test == "reinjection" else Memoriser, {"test": test}
        )
        for test in ("fit", "reinjection", "surgery")
    ),
    Pair("order-matters", TPR_AND_CONTROLS, with_controls(Decoy)),
    Pair("new-symbols", more.SuperposedBinder, more.BagWithATable, {"test": "substitution"}),
    Pair("new-symbols", more.SuperposedBinder, more.BinderBesideABag, {"test": "edits"}),
    Pair("binding-is-optional", WeightedBagNetwork, more.SuperposedBinder),
    Pair(
        "training-builds-binding",
        by_training(more.SuperposedBinder, WeightedBagNetwork),
        by_training(more.BagWithATable, WeightedBagNetwork),
    ),
    Pair("full-stop", models.SentenceBinder, models.RoleTableModel, {"against": "weighted bag"}),
    Pair("full-stop", models.SentenceBinder, models.BornBinder, {"against": "random weights"}),
    Pair("withheld-pairs", TPRNetwork, more.TableFromTheEnd),
    Pair("white-box", TPRNetwork, TableNetwork, {"encoder": "tpr"}),
    Pair("white-box", TableNetwork, TPRNetwork, {"encoder": "pair-table"}),
    Pair("l21-on-factors", TPR_AND_CONTROLS, TABLE_AND_CONTROLS, {"against": "full rank"}),
    Pair(
        "l21-on-factors",
        with_controls(more.SmallFillers),  # No cut in the roles finds this one.
        TABLE_AND_CONTROLS,
        {"against": "tuned rank"},
    ),
    Pair("not-shown-1", TPRNetwork, with_controls(Memoriser), {"test": "size"}),
    Pair("not-shown-1", TPRNetwork, with_controls(more.Squashed), {"test": "structure"}),
    Pair("not-shown-2", more.TPRInNoise, TableNetwork),
    Pair("not-shown-3", models.Binder, models.OwnWordAndBagModel, {"test": "answers"}),
    Pair("not-shown-3", models.Binder, models.RoleTableModel, {"test": "weighted bag"}),
    Pair("not-shown-3", models.Binder, models.BornBinder, {"test": "random weights"}),
    *(
        Pair(
            "not-shown-4",
            by_head_penalty(more.NoisyTPR, TPRNetwork),
            more.NoisyTPR,
            {"quantity": quantity},
        )
        for quantity in ("role rank", "withheld accuracy")
    ),
    Pair("semantic-roles", more.ByArgument, Memoriser),
    Pair("semantic-surgery", TPRNetwork, Decoy),
    Pair("argmax-holds-the-answer", more.Answer, TableNetwork, {"account": ANSWER, "edit": "swap"}),
    Pair("capacity-threshold", by_width(Memoriser, TableNetwork), TableNetwork),
    Pair("learned-roles", TPRNetwork, Memoriser),
    Pair("learned-roles", TPR_AND_CONTROLS, TPRNetwork, {"task": "sort"}),
    Pair("paper-substitution", TPRNetwork, Decoy, PAPER),
    Pair("paper-schemes", TPR_AND_CONTROLS, with_controls(Decoy), PAPER),
    Pair("paper-surgery", TPRNetwork, Decoy, PAPER | {"edit": "swap"}),
    Pair("paper-withheld-pairs", TPRNetwork, WordPlusPlace, PAPER),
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
    def run(claim, subject, params, with_impostors=False):
        function, marks = claim_tests[claim]
        evidence = allow_ties(Evidence(SEEDS))
        given = CELL | params | {"lab": PlantedRunner(subject), "evidence": evidence}
        if claim in ("not-shown-3", "full-stop"):
            given["gpt2"] = models.as_a_subject(subject)
        elif "network" in marks:
            given["network"] = call(marks["network"].kwargs["spec"], given)
        else:
            given["network"] = converged("gru", given["task"])
        call(function if with_impostors else inspect.unwrap(function), given)
        return judge(evidence)

    return run


@pytest.mark.slow
@pytest.mark.parametrize("pair", PAIRS, ids=lambda p: "-".join([p.claim, *p.params.values()]))
def test_a_claim_can_be_won_and_lost(run, pair):
    won = run(pair.claim, pair.true, pair.params, with_impostors=True)
    assert won.verdict == "supported", (won.reason, won.a, won.b, won.ideal)
    assert won.impostors or pair.claim in HOLD_NOWHERE
    assert all(impostor.passes == impostor.admitted for impostor in won.impostors), won.impostors
    lost = run(pair.claim, pair.false, pair.params)
    assert lost.verdict == "refuted", (lost.reason, lost.a, lost.b, lost.ideal)


def cases_of(function):
    marks = [*function.pytestmark, *getattr(inspect.getmodule(function), "pytestmark", ())]
    axes = [mark.args for mark in marks if mark.name == "parametrize"]
    for chosen in product(*(values for _, values in axes)):
        case = {}
        for (names, _), value in zip(axes, chosen, strict=True):
            is_one = isinstance(names, str)
            case.update([(names, value)] if is_one else zip(names, value, strict=True))
        yield case


def test_every_case_that_may_hold_has_an_impostor_that_must_fail(claim_tests):
    for claim, (function, marks) in claim_tests.items():
        if claim in HOLD_NOWHERE or claim.endswith("-as-written"):
            assert marks["claim"].kwargs["recorded"] in ("refuted", "void"), claim
            continue
        strict = [found for found in getattr(function, "impostors", ()) if not found.is_admitted]
        for case in cases_of(function):
            if "weighted bag" in case.values():  # It has the audit's, which its pair checks.
                continue
            assert any(impostor.is_for(case) for impostor in strict), (claim, case)


def test_a_claim_that_admits_an_impostor_says_so_where_it_is_read(claim_tests):
    for claim, (function, marks) in claim_tests.items():
        if any(impostor.is_admitted for impostor in getattr(function, "impostors", ())):
            options = marks["claim"].kwargs
            # A scorecard's row names the impostors that pass in that very run.
            wording = {} if options.get("scorecard") else options.get("wording", {})
            for words in [options["title"], *wording.values()]:
                assert re.search("table|(without|no) roles", words), (claim, words)


@pytest.mark.slow
def test_the_impostors_on_new_symbols_can_do_the_task(claim_tests):
    for impostor in claim_tests["new-symbols"][0].impostors:
        network = impostor.in_place_of(with_many_symbols("gru", "copy"))
        assert measured(task_accuracy, network).min() > 0.95, impostor.name


def test_no_claim_of_binding_admits_an_impostor(claim_tests):
    for claim in ("new-symbols", "training-builds-binding", "not-shown-3", "full-stop"):
        assert not any(impostor.is_admitted for impostor in claim_tests[claim][0].impostors)


def test_every_claim_has_planned_looks_and_one_recorded_verdict(claim_tests):
    for claim, (function, marks) in claim_tests.items():
        if function.__module__.startswith("claims."):
            assert marks["claim"].kwargs["max_seeds"] >= 10, claim
            assert marks["claim"].kwargs["recorded"] in ("supported", "refuted", "void"), claim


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


@pytest.mark.slow
@pytest.mark.parametrize(
    ("claim", "subject", "params", "control"),
    [
        ("mean-tpr-collapses", Memoriser, {}, "own TPR must not collapse"),
        ("transformer", more.Untrained, {"test": "fit"}, "over 0.95"),
        ("order-matters", TPRNetwork, {}, "on sort"),
    ],
)
def test_a_test_that_could_not_tell_is_void(run, claim, subject, params, control):
    cell = run(claim, subject, params)
    assert cell.verdict == "void"
    assert control in cell.reason
