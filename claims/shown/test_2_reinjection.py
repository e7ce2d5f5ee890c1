import numpy as np
import pytest

from claims.standards import (
    LABELS,
    MOST_SEEDS,
    MOST_SEEDS_IF_REFUTED,
    NOTEBOOK_NETWORKS,
    TOKENS_RIGHT,
    as_far_ahead,
    on_a_true_tpr,
    require_above_chance,
)
from discover.study.experiments.impostors import BAG, MEMORISER, TABLE, with_impostors
from discover.study.experiments.injections import injection
from discover.study.experiments.labels import labelled
from discover.study.networks.catalogue import notebook_gru
from discover.study.notebook.as_written import injection_as_written

GROUP = "A teaching notebook's claims, retested on its networks"
MARGIN = 0.05
WHY = "five points is about three standard errors of a score on the validation tokens."


def weigh_injection(evidence, found, baseline, name, ideal):
    head_start = found.shuffled_symbols - baseline
    evidence.require(
        np.median(head_start) <= MARGIN,  # The median: two scores at chance can differ by 0.04.
        "a TPR fitted on shuffled symbols must not clear the margin on the median seed",
        values=np.median(head_start),
        bar=MARGIN,
    )
    words = {"scale": TOKENS_RIGHT, "names": ("the TPR", f"a {name}"), "why": WHY}
    evidence.greater(found.tpr, baseline, MARGIN, ideal=ideal, **words)
    evidence.values("Token accuracy, by what is injected", labelled(found))


@pytest.mark.claim(
    "shown-2",
    "Injecting a TPR fitted on other sequences keeps over 0.05 more accuracy than injecting the "
    "sum of the input's embeddings.",
    title="The TPR beats a raw sum of embeddings, as it would in a network without roles",
    scorecard="It beats summed embeddings",
    wording={"holds": "Accuracy is {a:%}, against {b:%}."},
    group=GROUP,
    source="Injecting the TPR loses less accuracy than injecting a sum of embeddings.",
    scope=f"{NOTEBOOK_NETWORKS} The sum is the notebook's: it is never fitted to the states.",
    value_labels=LABELS,
    recorded="supported",
    max_seeds=MOST_SEEDS,
)
@pytest.mark.parametrize("task", ["reverse", "interleave"])
@pytest.mark.network(spec=notebook_gru, measure=[injection])
@with_impostors(MEMORISER, BAG.admitted())
def test_reinjection(task, network, lab, evidence):
    found = lab.measure(injection, network)
    require_above_chance(evidence, found.real_states)
    true = on_a_true_tpr(lab, injection, network)
    ideal = as_far_ahead(found.sum_of_embeddings, true.tpr - true.sum_of_embeddings)
    weigh_injection(evidence, found, found.sum_of_embeddings, "sum of embeddings", ideal)


@pytest.mark.claim(
    "shown-2-as-written",
    "Injecting the notebook's SVD of each state keeps over 0.05 more accuracy than injecting the "
    "sum of the input's embeddings.",
    title="The notebook's own injection shows it",
    group=GROUP,
    beside="shown-2",
    label="as written",
    scope=NOTEBOOK_NETWORKS,
    value_labels=LABELS,
    recorded="void",
    max_seeds=MOST_SEEDS_IF_REFUTED,
)
@pytest.mark.parametrize("task", ["reverse", "interleave"])
@pytest.mark.network(spec=notebook_gru, measure=[injection_as_written])
def test_reinjection_as_written(task, network, lab, evidence):
    found = lab.measure(injection_as_written, network)
    name = "sum of embeddings"
    weigh_injection(evidence, found, found.sum_of_embeddings, name, ideal=found.real_states)


@pytest.mark.claim(
    "shown-2-fitted-baseline",
    "The TPR still keeps over 0.05 more accuracy when the sum of embeddings is fitted to the "
    "states as well.",
    title="The TPR beats a fitted sum too, as it would in a table of pairs",
    group=GROUP,
    beside="shown-2",
    label="our follow-up",
    scope=NOTEBOOK_NETWORKS,
    revised="Its ideal is a synthetic network. The real states of one that hardly uses order made "
    "a failing case void.",
    value_labels=LABELS,
    recorded="refuted",
    max_seeds=MOST_SEEDS_IF_REFUTED,
)
@pytest.mark.parametrize("task", ["reverse", "interleave"])
@pytest.mark.network(spec=notebook_gru, measure=[injection])
@with_impostors(BAG, TABLE.admitted())
def test_reinjection_against_a_fitted_baseline(task, network, lab, evidence):
    found = lab.measure(injection, network)
    require_above_chance(evidence, found.real_states)
    true = on_a_true_tpr(lab, injection, network)
    ideal = as_far_ahead(found.bag_of_words, true.tpr - true.bag_of_words)
    weigh_injection(evidence, found, found.bag_of_words, "bag of words", ideal)
