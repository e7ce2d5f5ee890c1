import pytest

from claims.standards import ARCHITECTURES, CONVERGED_NETWORKS, TASKS, require_learnt
from discover.experiments.residual import residual
from discover.networks.catalogue import converged, white_box

TOLERANCE = 1e-6


def with_white_box(architecture, task):
    return [converged(architecture, task), white_box("tpr")]


@pytest.mark.claim(
    "not-shown-1",
    "The network computes an exact tensor product: what a TPR leaves unexplained is within "
    "numerical tolerance, and cannot be predicted from pairs of bindings.",
    title="The state is an exact tensor product",
    group="Said not to be shown",
    source="Not shown: the network computes an exact tensor product.",
    scope=f"{CONVERGED_NETWORKS} Bidirectional roles at full rank, on lengths 3 to 6.",
    recorded="refuted",
)
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("test", ["size", "structure"])
@pytest.mark.network(spec=with_white_box)
def test_exact_tensor_product(test, architecture, task, network, lab, evidence):
    found, exact = (lab.measure(residual, spec) for spec in network)
    require_learnt(evidence, found["real states"])
    if test == "size":
        name, bar, what = "residual share", TOLERANCE, "10⁻⁶ − the residual's share of the variance"
        why = "float32 rounding leaves about 10⁻¹⁴, so this is generous."
    else:
        name, bar, what = "predictable", 0.05, "0.05 − R² of predicting the residual"
        why = "rounding error is not predictable at all."
        planted = found["predictable, planted"]
        control = "the predictor must find planted products of bindings, with R² over 0.2"
        evidence.require(planted > 0.2, control, values=planted)
    control = f"the white-box TPR must pass the test of {test}"
    evidence.require(exact[name] < bar, control, values=exact[name])
    evidence.less(found[name], bar, what=what, why=why)
