import pytest

from claims import standards
from claims.standards import ARCHITECTURES, CONVERGED_NETWORKS, TASKS
from discover.networks.catalogue import converged
from discover.notebook.alternatives import organisations
from discover.notebook.studies import task_accuracy
from discover.probes.labels import label


def by_label(rivals):
    return {label(name): contender for name, contender in vars(rivals).items()}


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
@pytest.mark.network(spec=converged, measure=[organisations, task_accuracy])
def test_only_organisation(rival, architecture, task, network, lab, evidence):
    found = lab.measure(organisations, network)
    seen = by_label(found.seen)
    standards.require_learnt(evidence, lab, network)
    standards.require_shuffled_fit_fails(evidence, found.shuffled_symbols)
    evidence.greater(
        found.seen.tpr.r2,
        seen[rival].r2,
        0.02,
        what="R² of the TPR − of the rival",
        why="on pilot seeds the TPR left 0.01 to 0.05 unexplained, so this is a clear loss.",
    )

    maps = {"R² on unseen sequences": found.seen, "R² with three withheld pairs": found.withheld}
    for title, rivals in maps.items():
        row = {name: contender.r2 for name, contender in by_label(rivals).items()}
        evidence.heatmap(title, {f"{architecture}, {task}": row})
    parameters = {"TPR": found.seen.tpr.parameters, "rival": seen[rival].parameters}
    evidence.values("Parameters", parameters)
