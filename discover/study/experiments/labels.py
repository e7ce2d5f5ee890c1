"""The words that a reader sees for a record's fields. Changing them costs no cached result."""

from dataclasses import fields, is_dataclass
from typing import Any

# Any other field reads as its name, with spaces for underscores.
WORDS = {
    "tpr": "TPR",
    "mean_tpr": "mean TPR",
    "shared_tpr": "shared TPR",
    "mlp": "MLP",
    "ngrams": "n-grams",
    "r2": "R²",
    "r2_on_noise": "R² on noise",
    "l21": "λ",
    "pull": "pull towards the edited answer",
    "square": "4×4",
    "flat": "16×1",
    "one_role": "1×16",
    "square_on_noise": "4×4 on noise",
    "flat_on_noise": "16×1 on noise",
    "r2_on_seen_pairs": "R² on seen pairs",
    "sum_mse": "MSE of that sum",
}


def label(name: str) -> str:
    return WORDS.get(name, name.replace("_", " "))


def labelled(record: Any) -> dict[str, object]:
    """A record's own numbers by label, for `evidence.values`. Records inside it are left out."""
    values = {field.name: getattr(record, field.name) for field in fields(record)}
    return {
        label(name): value
        for name, value in values.items()
        if value is not None and not is_dataclass(value) and not isinstance(value, dict)
    }
