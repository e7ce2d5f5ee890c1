import pytest

from claims import standards
from claims.standards import ARCHITECTURES, CONVERGED_NETWORKS, TASKS
from discover.experiments.rivals import rivals
from discover.networks.catalogue import converged


@pytest.mark.claim(
    "not-shown-2",
    "Role × filler is the only organisation that fits the states: n-gram counts, a small MLP and "
    "a pair table all explain clearly less of unseen sequences than a low-rank TPR does.",
    title="Only role × filler fits",
    group="Said not to be shown",
    source="Not shown: role × filler is the only organisation that fits the states.",
    scope=f"{CONVERGED_NETWORKS} A pair table contains every TPR, so on seen pairs it "
    "loses only by overfitting. Withheld pairs can tell them apart: they are shown, not judged.",
    recorded="refuted",
)
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("rival", ["n-grams", "MLP", "pair table"])
@pytest.mark.network(spec=converged)
def test_only_organisation(rival, architecture, task, network, lab, evidence):
    found = lab.measure(rivals, network)
    standards.require_learnt(evidence, found["real states"])
    standards.require_shuffled_fit_fails(evidence, found["shuffled symbols"])
    evidence.greater(
        found["TPR"],
        found[rival],
        0.02,
        what="R² of the TPR − of the rival",
        why="on pilot seeds the TPR left 0.01 to 0.05 unexplained, so this is a clear loss.",
    )
    for title, suffix in (
        ("R² on unseen sequences", ""),
        ("R² with three withheld pairs", ", withheld"),
    ):
        row = {name: found[name + suffix] for name in ("TPR", "n-grams", "MLP", "pair table")}
        evidence.heatmap(title, {f"{architecture}, {task}": row})
    evidence.values(
        "Parameters", {"TPR": found["TPR, parameters"], "rival": found[f"{rival}, parameters"]}
    )
