"""The networks that the claims are about.

Their recipes were chosen on seeds 1000 to 1004, by task accuracy and training time alone. There
each converged network got 0.98 of its outputs right or more. At the low rate, 44 networks all got
0.997 or more.
"""

from dataclasses import replace

from discover.study.networks.spec import NotebookData, Recipe, Spec, VariedData

NOTEBOOK_RECIPE = Recipe(steps=60, learning_rate=0.01)
# On pilot seeds, 1,000 steps left both architectures under 0.99 on interleave.
CONVERGED_RECIPE = Recipe(1500, 0.01, 128, weight_decay=0.1, max_gradient_norm=1.0, one_cycle=True)
EXCEPTIONS = {
    ("gru", "argmax_pos"): replace(CONVERGED_RECIPE, steps=2000, learning_rate=0.02),  # Else 0.95.
    ("transformer", "argmax_pos"): replace(CONVERGED_RECIPE, steps=1000),  # Already 1.00.
}
# A decoder that cannot shape its encoder needs longer: it reached 0.92 on the usual recipe.
WHITE_BOX_RECIPE = replace(CONVERGED_RECIPE, steps=3000, learning_rate=0.04)
CONVERGED_WIDTHS = {"gru": 64, "transformer": 32}

# Eight times as many symbols as their embeddings have dimensions. A state has room for four.
MANY_SYMBOLS, EMBEDDING, WIDTH = VariedData(letters=128, max_length=4, rows=40_000), 16, 64
CHECKPOINTS = (50, 100, 200, 300, 400, 600)
MANY_SYMBOLS_RECIPES = {
    "gru": replace(CONVERGED_RECIPE, steps=1100, learning_rate=0.03),  # 0.987 after 800
    "transformer": replace(CONVERGED_RECIPE, steps=800, tries=4),  # One in seven fails to reverse.
}
LOW_RATE_RECIPE = replace(CONVERGED_RECIPE, steps=1300, learning_rate=0.003, batch_size=64)


def notebook_gru(task: str, width: int = 32, head_l21: float = 0.0, length: int = 5) -> Spec:
    return Spec("gru", task, width, NotebookData(length=length), NOTEBOOK_RECIPE, head_l21)


def four_letter_gru(task: str) -> Spec:
    """The network of the notebook's "withheld" and "white-box" run."""
    data = NotebookData(letters=4, length=4, train_rows=400, test_rows=100, draws_per_pair=1)
    return Spec("gru", task, 16, data, NOTEBOOK_RECIPE)


def converged(architecture: str, task: str, head_l21: float = 0.0) -> Spec:
    recipe = EXCEPTIONS.get((architecture, task), CONVERGED_RECIPE)
    width = CONVERGED_WIDTHS[architecture]
    return Spec(architecture, task, width, VariedData(), recipe, head_l21)


def with_many_symbols(architecture: str, task: str) -> Spec:
    recipe = replace(MANY_SYMBOLS_RECIPES[architecture], checkpoints=CHECKPOINTS)
    return Spec(architecture, task, WIDTH, MANY_SYMBOLS, recipe, embedding=EMBEDDING)


def at_a_low_rate(task: str) -> Spec:
    return replace(with_many_symbols("transformer", task), recipe=LOW_RATE_RECIPE)


def white_box(encoder: str) -> Spec:
    """`encoder` is "tpr" or "pair-table". Its decoder learns to copy."""
    return Spec(f"planted-{encoder}", "copy", 64, VariedData(), WHITE_BOX_RECIPE)
