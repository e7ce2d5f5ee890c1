import numpy as np
import pytest

from claims.standards import (
    ARCHITECTURES,
    BINDING,
    LABELS,
    MANY_SYMBOLS,
    MOST_SEEDS,
    OUTPUTS_RIGHT,
    TASKS,
    as_far_ahead,
    name_of,
    require_learnt,
)
from discover.stats.ideal import unless_ruled_out
from discover.study.experiments import impostors
from discover.study.experiments.holdouts import task_accuracy
from discover.study.experiments.impostors import Impostor, with_impostors
from discover.study.experiments.labels import labelled
from discover.study.experiments.new_symbols import decoded, parts, parts_along_training
from discover.study.networks.catalogue import at_a_low_rate, with_many_symbols
from discover.study.networks.synthetic import NARROWEST, synthetic_like
from discover.study.networks.synthetic_binders import (
    BinderOfOtherVectors,
    EmbeddingBinder,
    IgnoredBinder,
    NarrowTable,
    TwoBagsNetwork,
    WeightedBagNetwork,
)

MARGIN, GROWTH = 0.25, 0.05
RESTARTED = (
    "A Transformer that has not learnt its task is now trained again, since one made a case void. "
    "We also ran two steadier recipes, with which this did not hold in every case. We kept the "
    "first, which was fixed in advance."
)
TABLE = impostors.network(impostors.TABLE.name, NarrowTable, 4 * NARROWEST)
WEIGHTED_BAG = impostors.network("a weighted bag of words", WeightedBagNetwork, NARROWEST)
TWO_BAGS = impostors.network(
    "a weighted bag that is read, beside a bag that is not", TwoBagsNetwork, 2 * NARROWEST
)
DECOY = impostors.network(impostors.DECOY.name, IgnoredBinder, 4 * NARROWEST)


def binder_like(network, kind=EmbeddingBinder):
    return synthetic_like(kind, network, 2 * NARROWEST)  # Wide enough to read every row back


@pytest.mark.claim(
    "new-symbols",
    "On sequences of symbols that the fit never saw, the share of whole outputs that are right is "
    "over 0.25 higher from a TPR of the network's embeddings than from a weighted bag of them, "
    "whose weights suit either the states or the decoder. That is so when it replaces the state, "
    "and on average when it swaps or replaces symbols in a real one.",
    title="Our trained networks bind: they read a TPR of symbols that are new to its fit",
    wording={
        "holds": "Yes, our trained networks do. We rebuild or edit their states as sums of "
        "symbols, each transformed by its position. On held-out symbols they score {a:%}. If "
        "positions may only scale each symbol, they score {b:%}.",
    },
    lead=1,
    group=BINDING,
    scope=f"{MANY_SYMBOLS} A network that bound other vectors than its embeddings would fail. "
    "It is about these recipes: see binding-is-optional.",
    revised=f"{RESTARTED} The search for the bag's weights was later made longer.",
    value_labels=LABELS,
    recorded="supported",
    max_seeds=MOST_SEEDS,
)
@pytest.mark.parametrize("test", ["substitution", "edits"])
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.network(spec=with_many_symbols, measure=[decoded, task_accuracy])
@with_impostors(TABLE, WEIGHTED_BAG, TWO_BAGS, DECOY)
def test_new_symbols(architecture, task, test, network, lab, evidence):
    right, true = (lab.measure(decoded, spec)[test] for spec in (network, binder_like(network)))
    ideal = as_far_ahead(right.best_bag, true.tpr - true.best_bag)
    require_learnt(evidence, lab, network)
    evidence.greater(
        right.tpr,
        right.best_bag,
        MARGIN,
        ideal=unless_ruled_out(ideal, right.real_states - right.best_bag <= MARGIN),
        scale=OUTPUTS_RIGHT,
        names=("the TPR", "the better weighted bag"),
        why="the TPR has four times the parameters, so a small gain would say little.",
    )

    evidence.heatmap(f"Whole outputs right: {test}", {name_of(architecture, task): labelled(right)})


@pytest.mark.claim(
    "binding-is-optional",
    "A Transformer that has learnt to reverse at a learning rate of 0.003, and not 0.01, gets over "
    "half of whole outputs right from a weighted bag, on symbols that the fit never saw.",
    title="A Transformer can also do such a task with little binding",
    wording={
        "holds": "One exception: a Transformer with a lower learning rate needs only scaling "
        "to get {a:%}."
    },
    lead=2,
    group=BINDING,
    scope=f"{MANY_SYMBOLS} Its recipe also has more steps and smaller batches.",
    revised="We came upon this on the reporting seeds, and wrote the test afterwards.",
    recorded="supported",
    max_seeds=MOST_SEEDS,
)
@pytest.mark.network(spec=lambda: at_a_low_rate("reverse"), measure=[decoded, parts, task_accuracy])
@with_impostors(TABLE, Impostor("a network that binds", binder_like))
def test_binding_is_optional(network, lab, evidence):
    a_bag = WEIGHTED_BAG.in_place_of(network)
    right, ideal = (lab.measure(decoded, spec)["substitution"] for spec in (network, a_bag))
    require_learnt(evidence, lab, network)
    evidence.greater(
        right.best_bag,
        0.5,
        ideal=ideal.best_bag,
        scale=OUTPUTS_RIGHT,
        names=["the better weighted bag"],
        why="with over half right, the bag is enough for most inputs.",
    )

    name, shares = "Transformer, low learning rate", labelled(lab.measure(parts, network))
    evidence.heatmap("Whole outputs right: substitution", {name: labelled(right)})
    evidence.heatmap("What the states are made of, as shares of their variance", {name: shares})


def trained_and_untrained(architecture, task):
    spec = with_many_symbols(architecture, task)
    return [spec, spec.untrained()]


def binding_before(name, kind):
    return Impostor(name, lambda specs: [binder_like(specs[0]), binder_like(specs[0], kind)])


@pytest.mark.claim(
    "training-builds-binding",
    "On symbols that the fit never saw, the share of the variance that a TPR adds to a weighted "
    "bag after training is over 0.05 more than all that a table of pairs adds to that bag before.",
    title="Training raises binding's share of the state",
    wording={
        "holds": "After training, binding is {a:%} of the variance of our networks' states. "
        "Before, binding and any lookup table together are {b:%}."
    },
    lead=3,
    group=BINDING,
    scope=f"{MANY_SYMBOLS} Binding is a lower bound, since better vectors than the embeddings "
    "could show more. So the untrained network is credited with its table too. This is about "
    "shares of the variance: an untrained network may hold the same binding faintly.",
    revised=RESTARTED,
    value_labels=LABELS,
    recorded="supported",
    max_seeds=MOST_SEEDS,
)
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.network(
    spec=trained_and_untrained, measure=[parts, parts_along_training, task_accuracy]
)
@with_impostors(
    TABLE,
    WEIGHTED_BAG,
    DECOY,
    binding_before("a network that binds before training", EmbeddingBinder),
    binding_before("one that binds other vectors before training", BinderOfOtherVectors),
)
def test_training_builds_binding(architecture, task, network, lab, evidence):
    after, before = (lab.measure(parts, spec) for spec in network)
    at_most, right = before.binding + before.table, lab.measure(decoded, network[0])["substitution"]
    lead = np.median(right.tpr - right.best_bag)
    evidence.require(
        lead > MARGIN,
        "where binding has grown, the decoder must read it on the median seed, as in new-symbols",
        values=lead,
        bar=MARGIN,
        applies=np.median(after.binding - at_most) > GROWTH,
    )
    require_learnt(evidence, lab, network[0])
    evidence.greater(
        after.binding,
        at_most,
        GROWTH,
        ideal=as_far_ahead(at_most, lab.measure(parts, binder_like(network[0])).binding),
        scale="the share of the variance that is bound",
        names=("the trained network", "the untrained one, with its table"),
        why="a twentieth of the variance is the least that would change what a state is made of.",
    )

    name, between = name_of(architecture, task), lab.measure(parts_along_training, network[0])
    rows = {f"{name}, untrained": labelled(before), f"{name}, trained": labelled(after)}
    evidence.heatmap("What the states are made of, as shares of their variance", rows)
    by_step = {0: before, **between, network[0].recipe.steps: after}
    lines = {
        part: np.transpose([vars(at)[part] for at in by_step.values()]) for part in vars(after)
    }
    labels = {"x_label": "training steps", "y_label": "the share of the variance"}
    evidence.curve(f"Along training: {name}", list(by_step), lines, **labels)
