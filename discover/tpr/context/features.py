"""What a role may depend on. Saved roles name these by their keys, so none may change."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, combinations
from typing import Any, NamedTuple

import numpy as np

from discover.runs.arrays import Array
from discover.tpr.context.tokens import NONE, FlatSequences
from discover.tpr.roles import sort_key, tree


class Kind(NamedTuple):
    words: str  # {} stands for the feature's symbols.
    compute: Callable[..., Array]


def _value(tokens: FlatSequences) -> Array:
    """Of numerals. Other symbols count as 0."""
    values = [sort_key(symbol)[1] % 12 for symbol in tokens.symbols]
    return np.take(values, tokens.ids)


def _tree(tokens: FlatSequences) -> Array:
    paths = (str(path)[:12] for path in chain.from_iterable(map(tree, tokens.rows)))
    return np.array([int("1" + path.replace("L", "0").replace("R", "1"), 2) for path in paths], int)


def _run(tokens: FlatSequences, goes_on: Array) -> Array:
    return np.where(goes_on, tokens.since(~goes_on), 0)


def _queue(tokens: FlatSequences, symbols: Sequence[Any]) -> Array:
    is_in = tokens.is_one_of(symbols)
    return np.where(is_in, tokens.sum_before(is_in), -1 - tokens.sum_before(~is_in))


def _latest(tokens: FlatSequences, symbols: Sequence[Any]) -> Array:
    distance = tokens.since(tokens.is_one_of(symbols))
    marks = np.arange(len(distance)) - np.maximum(distance, 0)
    return np.where(distance > 0, tokens.among(symbols)[marks], NONE)


def _extreme_before(tokens: FlatSequences, known: Sequence[Any], sign: int) -> Array:
    apart = tokens.row * 2 * len(tokens.symbols)  # So that no row's extreme reaches the next
    ids = sign * (np.maximum.accumulate(sign * tokens.ids + apart) - apart)
    index = np.zeros(len(tokens.symbols), dtype=int)
    index[tokens.ids] = tokens.among(known)
    return tokens.shifted(index[ids], -1)


def _depth(tokens: FlatSequences, pair: Sequence[Any]) -> Array:
    return tokens.sum_before(np.array([1, -1, 0])[tokens.among(pair)])


def _open_depth(tokens: FlatSequences, pair: Sequence[Any]) -> Array:
    """A closing symbol with nothing to close does nothing."""
    depth = _depth(tokens, pair)
    apart = tokens.row * 2 * (len(depth) + 1)  # So that no row's minimum reaches the next
    return np.asarray(depth - (np.minimum.accumulate(depth - apart) + apart))


PLAIN = {
    "place": Kind("its place from the start", lambda t: t.place),
    "from the end": Kind("its place from the end", lambda t: t.from_the_end),
    "length": Kind("the sequence's length", lambda t: t.length),
    "place mod 2": Kind("whether its place is even", lambda t: t.place % 2),
    "place mod 3": Kind("its place, modulo 3", lambda t: t.place % 3),
    "place mod 4": Kind("its place, modulo 4", lambda t: t.place % 4),
    "from the end mod 2": Kind(
        "whether its place from the end is even", lambda t: t.from_the_end % 2
    ),
    "nearer end": Kind(
        "its distance from the nearer end", lambda t: np.minimum(t.place, t.from_the_end)
    ),
    "from the middle": Kind("its offset from the middle", lambda t: t.place - t.from_the_end),
    "copies before": Kind("the number of its earlier copies", lambda t: t.before[1]),
    "copies after": Kind("the number of its later copies", lambda t: t.after[1]),
    "last copy": Kind("the distance from its last copy", lambda t: t.nearest_copy(-1)),
    "next copy": Kind("the distance to its next copy", lambda t: t.nearest_copy(1)),
    "distinct before": Kind(
        "the number of distinct earlier symbols", lambda t: t.sum_before(t.before[1] == 0)
    ),
    "run": Kind("its place in a run of copies", lambda t: _run(t, t.compared(-1) == 1)),
    "runs before": Kind(
        "the number of its run of copies", lambda t: t.sum_before(t.compared(1) != 1)
    ),
    "sorted": Kind("its place in sorted order", lambda t: t.before[0] + t.after[0] + t.before[1]),
    "sorted down": Kind(
        "its place in falling order", lambda t: t.before[2] + t.after[2] + t.before[1]
    ),
    "smaller": Kind("the number of smaller symbols", lambda t: t.before[0] + t.after[0]),
    "larger": Kind("the number of larger symbols", lambda t: t.before[2] + t.after[2]),
    "distinct smaller": Kind(
        "the number of distinct smaller symbols", lambda t: t.distinct_smaller
    ),
    "smaller before": Kind("the number of smaller earlier symbols", lambda t: t.before[0]),
    "larger before": Kind("the number of larger earlier symbols", lambda t: t.before[2]),
    "smaller after": Kind("the number of smaller later symbols", lambda t: t.after[0]),
    "larger after": Kind("the number of larger later symbols", lambda t: t.after[2]),
    "step": Kind(
        "whether the symbol before is smaller, the same or larger", lambda t: t.compared(-1)
    ),
    "next step": Kind(
        "whether the next symbol is smaller, the same or larger", lambda t: t.compared(1)
    ),
    "rising run": Kind("its place in a rising run", lambda t: _run(t, t.compared(-1) == 0)),
    "rises before": Kind("the number of rises so far", lambda t: t.sum_before(t.compared(1) == 2)),
    "falls before": Kind("the number of falls so far", lambda t: t.sum_before(t.compared(1) == 0)),
    "sum mod 2": Kind(
        "the sum of the earlier numerals, modulo 2", lambda t: t.sum_before(_value(t)) % 2
    ),
    "sum mod 3": Kind(
        "the sum of the earlier numerals, modulo 3", lambda t: t.sum_before(_value(t)) % 3
    ),
    "sum mod 4": Kind(
        "the sum of the earlier numerals, modulo 4", lambda t: t.sum_before(_value(t)) % 4
    ),
    "tree": Kind("its path in the tree scheme", _tree),
}
# These tell the commonest symbols apart.
OF_A_NEIGHBOUR = {
    "previous": Kind("the symbol before it", lambda t, known: t.shifted(t.among(known), -1)),
    "next": Kind("the symbol after it", lambda t, known: t.shifted(t.among(known), 1)),
    "second previous": Kind(
        "the symbol two before it", lambda t, known: t.shifted(t.among(known), -2)
    ),
    "second next": Kind("the symbol two after it", lambda t, known: t.shifted(t.among(known), 2)),
    "third previous": Kind(
        "the symbol three before it", lambda t, known: t.shifted(t.among(known), -3)
    ),
    "greatest": Kind("the greatest earlier symbol", lambda t, known: _extreme_before(t, known, 1)),
    "least": Kind("the least earlier symbol", lambda t, known: _extreme_before(t, known, -1)),
    "first": Kind("the first symbol", lambda t, known: t.among(known)[t.start]),
    "last": Kind("the last symbol", lambda t, known: t.among(known)[t.start + t.length - 1]),
}
OF_A_SET = {
    "since": Kind("its distance from the last {}", lambda t, s: t.since(t.is_one_of(s))),
    "until": Kind("its distance to the next {}", lambda t, s: t.until(t.is_one_of(s))),
    "count before": Kind("how often {} came before it", lambda t, s: t.sum_before(t.is_one_of(s))),
    "count after": Kind("how often {} comes after it", lambda t, s: t.sum_after(t.is_one_of(s))),
    "latest": Kind("which of {} came last", _latest),
    "queue": Kind("its place among the {}, or else among the other symbols", _queue),
}


def _within_a_stretch(kind: Kind) -> Kind:
    words = f"{kind.words}, within the stretch that {{}} ends"
    return Kind(words, lambda t, s: kind.compute(t.split_after(t.is_one_of(s))))


OF_A_STRETCH = {
    f"{name} in a stretch": _within_a_stretch(PLAIN[name])
    for name in (
        "length",
        "copies before",
        "distinct before",
        "sorted",
        "smaller before",
        "sum mod 2",
    )
}
OF_A_PAIR = {
    "depth": Kind("how much more often the first of {} came before it than the second", _depth),
    "open depth": Kind("its depth between the brackets {}", _open_depth),
}


def _state(tokens: FlatSequences, symbols: Sequence[Any], direction: int) -> Array:
    """Of a machine, just before it reads each token. Its moves are the last of `symbols`."""
    moves = np.array([list(map(int, row)) for row in symbols[-1].split()])
    read, steps = tokens.among(symbols[:-1]), tokens.place if direction > 0 else tokens.from_the_end
    states = np.zeros_like(read)
    for step in range(1, steps.max() + 1):
        last = np.flatnonzero(steps == step) - direction
        states[last + direction] = moves[states[last], read[last]]
    return states


OF_A_MACHINE = {
    "machine": Kind(
        "the state of a small machine that reads from the start", lambda t, s: _state(t, s, 1)
    ),
    "machine back": Kind(
        "the state of a small machine that reads from the end", lambda t, s: _state(t, s, -1)
    ),
}
KINDS = PLAIN | OF_A_NEIGHBOUR | OF_A_SET | OF_A_STRETCH | OF_A_PAIR | OF_A_MACHINE


class Feature(NamedTuple):
    kind: str
    symbols: tuple[Any, ...] = ()

    def of(self, tokens: FlatSequences) -> Array:
        """A whole number for each token."""
        arguments = () if self.kind in PLAIN else (self.symbols,)
        return KINDS[self.kind].compute(tokens, *arguments)

    def __str__(self) -> str:
        symbols = self.symbols if self.kind in OF_A_PAIR else sorted(self.symbols, key=sort_key)
        joint = " and " if self.kind in OF_A_PAIR else " or "
        return KINDS[self.kind].words.format(joint.join(f"“{symbol}”" for symbol in symbols))


def machine(kind: str, symbols: Sequence[Any], moves: Array) -> Feature:
    """`moves` has the next state for each state and symbol."""
    return Feature(kind, (*symbols, " ".join("".join(map(str, row)) for row in moves)))


def simple_features(common: Sequence[Any]) -> list[Feature]:
    return [*map(Feature, PLAIN), *(Feature(kind, tuple(common)) for kind in OF_A_NEIGHBOUR)]


def features_of_symbols(common: Sequence[Any]) -> Iterator[Feature]:
    return (Feature(kind, (symbol,)) for kind in OF_A_SET for symbol in common)


def features_of_stretches(common: Sequence[Any]) -> Iterator[Feature]:
    return (Feature(kind, (symbol,)) for kind in OF_A_STRETCH for symbol in common)


def features_of_pairs(common: Sequence[Any]) -> Iterator[Feature]:
    for pair in combinations(common, 2):
        yield from (
            Feature("depth", pair),
            Feature("open depth", pair),
            Feature("open depth", pair[::-1]),
        )
