"""The paper's four architectures: width 64, on 26 letters at lengths 1 to 6.

Each recipe is the shortest of those tried that got about 0.995 of whole outputs right on pilot
seeds. No TPR had a say.
"""

from dataclasses import replace

from discover.study.networks.catalogue import CONVERGED_RECIPE
from discover.study.networks.spec import Spec, VariedData

DATA = VariedData(letters=26, max_length=6, rows=60_000)
WIDTH = 64
ARCHITECTURES = {
    "MLP": "mlp",
    "GRU": "gru",
    "bottleneck Transformer": "transformer",
    "Transformer": "token-transformer",
}
TASKS = ["copy", "reverse", "interleave"]
CONTROL = "sort"

# Steps and the peak learning rate
RECIPES = {
    "mlp": (1500, 0.01),
    "gru": (2500, 0.015),
    "transformer": (5000, 0.004),  # 0.990 after 2,500 steps, and 0.994 after 4,000
    "token-transformer": (500, 0.004),
}
EXCEPTIONS = {
    ("mlp", "sort"): (6000, 0.01),  # 0.994, and no better after 10,000
    ("gru", "interleave"): (5000, 0.015),
    ("transformer", "sort"): (800, 0.004),
}


def spec_of(architecture, task):
    name = ARCHITECTURES[architecture]
    steps, rate = EXCEPTIONS.get((name, task), RECIPES[name])
    return Spec(name, task, WIDTH, DATA, replace(CONVERGED_RECIPE, steps=steps, learning_rate=rate))
