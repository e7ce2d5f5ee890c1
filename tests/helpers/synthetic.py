"""Data whose structure is known."""

import numpy as np


def sequences(rng, count, letters=8, lengths=(1, 6)):
    sizes = rng.integers(lengths[0], lengths[1] + 1, count)
    return [rng.integers(letters, size=size).tolist() for size in sizes]


def on_a_template(rng, count):
    """Adjective, noun, verb, adverb, noun. A word's class is its remainder by 4."""
    return (4 * rng.integers(8, size=(count, 5)) + [0, 1, 2, 3, 1]).tolist()


def tpr_table(rng, roles=6, fillers=8, dims=(3, 4), width=24):
    factors = (roles, dims[0]), (fillers, dims[1]), (*dims, width)
    table = np.einsum("ai,uj,ijd->aud", *(rng.normal(size=shape) for shape in factors))
    return table / table.std()


def pair_table(rng, roles=6, fillers=8, width=24):
    return rng.normal(size=(roles, fillers, width))


def bag_table(rng, roles=6, fillers=8, width=24):
    return np.broadcast_to(rng.normal(size=(fillers, width)), (roles, fillers, width))


def states_of(table, rows):
    """Left-to-right roles, summed by a plain loop."""
    return np.array([sum(table[i, symbol] for i, symbol in enumerate(row)) for row in rows]) + 3.0


def write_vectors(path, rows, states):
    """In the authors' format."""
    lines = (
        f"{' '.join(map(str, row))}\t{' '.join(map(str, state))}\n"
        for row, state in zip(rows, states, strict=True)
    )
    path.write_text("".join(lines), encoding="utf-8")
    return path
