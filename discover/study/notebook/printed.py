"""The numbers that the notebook prints (seed 0, torch 2.8), to set beside those of a run.

From "SL-13: DISCOVER léger", in the course jsboige/CoursIA.
"""

import numpy as np

from discover.study.networks.catalogue import four_letter_gru, notebook_gru
from discover.study.networks.spec import Spec
from discover.study.notebook.as_written import (
    fit_as_written,
    injection_as_written,
    surgery_as_written,
)
from discover.study.runner import Runner

PRINTED_TITLE = "The notebook's printed numbers beside this run's"
TASKS = ("copy", "reverse", "interleave")
PRINTED = {
    "Accuracy at d = 32": (0.835, 0.856, 0.395),
    "R²": (1.0, 1.0, 1.0),
    "Accuracy with its TPR": (0.835, 0.856, 0.395),
    "Atomic MSE": (7.2682, 8.4553, 22.5828),
    "Atomic accuracy": (0.140, 0.112, 0.085),
    "Shared TPR": (0.132, 0.131, 0.123),
    "Shared TPR after surgery": (0.132, 0.125, 0.123),
    "Shared TPR after noise": (0.115, 0.135, 0.122),
    "Accuracy with four letters": (0.870, 0.917, 0.817),
    "Accuracy at d = 8": (0.385, 0.369, 0.216),
    "Accuracy at d = 16": (0.509, 0.604, 0.302),
    "Accuracy at d = 48": (0.850, 0.886, 0.443),
    "Accuracy at λ = 0.0001": (0.836, 0.854, 0.394),
    "Accuracy at λ = 0.001": (0.844, 0.861, 0.389),
    "Accuracy at λ = 0.01": (0.816, 0.841, 0.355),
}


def printed_networks(task: str) -> dict[str, Spec]:
    """The network behind each accuracy that the notebook prints."""
    specs = {f"Accuracy at d = {d}": notebook_gru(task, d) for d in (8, 16, 32, 48)}
    specs |= {f"Accuracy at λ = {l21}": notebook_gru(task, 32, l21) for l21 in (1e-4, 1e-3, 1e-2)}
    return specs | {"Accuracy with four letters": four_letter_gru(task)}


def beside_printed(runner: Runner, task: str) -> list[dict[str, object]]:
    """Rows for the report's appendix."""
    ours = {
        name: runner.measure(fit_as_written, spec).accuracy
        for name, spec in printed_networks(task).items()
    }
    injection = runner.measure(injection_as_written, notebook_gru(task))
    surgery = runner.measure(surgery_as_written, notebook_gru(task))
    ours |= {
        "R²": runner.measure(fit_as_written, notebook_gru(task)).r2,
        "Accuracy with its TPR": injection.tpr,
        "Atomic MSE": injection.sum_mse,
        "Atomic accuracy": injection.sum_of_embeddings,
        "Shared TPR": surgery.shared_tpr,
        "Shared TPR after surgery": surgery.after_surgery,
        "Shared TPR after noise": surgery.after_noise,
    }
    return [
        {
            "Task": task,
            "Quantity": name,
            "Notebook, seed 0": printed[TASKS.index(task)],
            "This run, seed 0": dict(zip(runner.seeds, np.ravel(ours[name]), strict=True)).get(0),
            "This run, median": np.median(ours[name]),
        }
        for name, printed in PRINTED.items()
    ]
