import pytest

from claims.standards import (
    ARCHITECTURES,
    CONVERGED_NETWORKS,
    LABELS,
    MOST_SEEDS_IF_REFUTED,
    TASKS,
    require_learnt,
)
from discover.study.experiments.fits import what_is_left
from discover.study.experiments.holdouts import task_accuracy
from discover.study.networks.catalogue import converged, white_box

TOLERANCE = 1e-6
PREDICTABLE = 0.05


def weigh_size(found, exact, evidence):
    evidence.less(
        found.share,
        TOLERANCE,
        ideal=exact.share,
        scale="the share of variance that is left",
        names=["the network"],
        why="float32 rounding leaves about 10⁻¹⁴, so this is generous.",
    )


def weigh_structure(found, exact, evidence):
    why = "the predictor must find synthetic products of bindings, with R² over 0.2"
    evidence.require(found.predictable_if_planted > 0.2, why, values=found.predictable_if_planted)
    evidence.less(
        found.predictable,
        PREDICTABLE,
        ideal=exact.predictable,
        scale="the predictable share of the residual",
        names=["the network"],
        why="rounding error is not predictable at all.",
    )


TESTS = {"size": weigh_size, "structure": weigh_structure}


def with_white_box(architecture, task):
    return [converged(architecture, task), white_box("tpr")]


@pytest.mark.claim(
    "not-shown-1",
    "The network computes an exact tensor product: what a TPR leaves unexplained is under a "
    "millionth of the variance, and pairs of bindings predict under 0.05 of it.",
    title="The state is an exact tensor product",
    scorecard="The state is exactly a TPR",
    wording={"fails": "Not exact: {a:%} of the variance is left."},
    group="The notebook's open questions, on other networks",
    disclaimed_by="the notebook",
    source="It did not show that the network computes an exact tensor product.",
    scope=f"{CONVERGED_NETWORKS} Bidirectional roles at full rank, on lengths 3 to 6. The ideal "
    "is an encoder that is built on a TPR.",
    value_labels=LABELS | {"test": {"size": "the residual's size", "structure": "its structure"}},
    recorded="refuted",
    max_seeds=MOST_SEEDS_IF_REFUTED,
)
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("test", TESTS)
@pytest.mark.network(spec=with_white_box, measure=[what_is_left, task_accuracy])
def test_exact_tensor_product(test, architecture, task, network, lab, evidence):
    found, exact = (lab.measure(what_is_left, spec) for spec in network)
    require_learnt(evidence, lab, network[0])
    TESTS[test](found, exact, evidence)
