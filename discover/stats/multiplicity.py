"""Which of a claim's decided cases survive the number of its cases.

This is Westfall and Young's step-down test. The clearest case is compared with the clearest that
chance would give among all. If it survives, the next is compared with the rest, and so on. For
cases that are paired by seed, chance is found by flipping whole seeds about the margin in all
cases at once. Other cases add to it as in Holm's method, and independent runs by dealing
them to the arms again.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from discover.runs.arrays import Array
from discover.stats.cases import Case
from discover.stats.looks import ALPHA
from discover.stats.verdicts import OUTCOMES

DECIDED = ("supported", "refuted")
FLIPS = 4096  # Past so many ways to flip the seeds, so many are drawn.
MOST_FLIPPED_SEEDS = 100  # With more, a case's own p-value is fine enough.
# Flips of five seeds cannot put the chance of a finding under 1/16, and take noise to be symmetric.
# So a case must be this many times as clear as a flipped one. On pilot seeds, that kept α under
# lognormal noise too.
LEAD = 2


def corrected(cases: Sequence[Case]) -> list[Case]:
    """Return the cases, with those undecided whose verdict could be chance among so many."""
    tried = [case for case in cases if case.is_weighed and case.verdict != "error"]
    by_chance = {id(case) for case in _not_surviving(tried) if case.verdict in DECIDED}
    return [_undecided(case, len(tried)) if id(case) in by_chance else case for case in cases]


def _undecided(case: Case, count: int) -> Case:
    reason = (
        f"taken alone it {OUTCOMES[case.verdict]}, but among {count:,} cases chance can give a "
        "result as clear: more data would tell"
    )
    return replace(case, verdict="inconclusive", shortfall=None, reason=reason)


def _not_surviving(cases: Sequence[Case]) -> list[Case]:
    # From the least clear up, so that each case meets the rivals that are still in the race.
    ranked = sorted(((_p_value(case), case) for case in cases), key=lambda pair: -pair[0])
    in_order = [case for _, case in ranked]
    unflipped = np.array([_clearest(case) for case in in_order if not _is_flipped(case)])
    flipped, others, verdicts, fallen = np.ones(1), 0, set(), 0
    for place, ((p, case), its_flips) in enumerate(zip(ranked, _flipped(in_order), strict=True)):
        verdicts.add(case.verdict)
        allowed = float(ALPHA)
        if its_flips is None:
            others += 1
        else:
            flipped = np.minimum(flipped, its_flips)
            # The two flips that leave a case as it is use up a part of α.
            allowed = max(allowed / 2, allowed - 2.0 ** (1 - len(case.per_seed)))
        # Where all that are left agree, they are all wrong only if each one's own test errs.
        if len(verdicts) == 1 and case.verdict in DECIDED:
            continue
        as_clear = p * (1 + 1e-9)
        if np.mean(flipped <= as_clear) + _chance_of_any(unflipped[:others], as_clear) > allowed:
            fallen = place + 1
    return in_order[:fallen]


def _chance_of_any(clearest: Array, p: float) -> float:
    """Return at most the chance that one of these cases has so low a p-value, either way."""
    floors, *apart = clearest.reshape(-1, 3).T
    return float(np.where(p >= floors, 2 * p, floors * (np.array(apart) <= p).sum(0)).sum())


def _is_flipped(case: Case) -> bool:
    """A seed that b lacks is on neither side, and has no sign to flip."""
    is_plain = case.rule == "sign" and case.best_of == 1 and None not in case.b
    return is_plain and len(case.per_seed) <= MOST_FLIPPED_SEEDS


def _p_value(case: Case) -> float:
    """Return the one-sided p-value of the direction in which the case leans."""
    if _is_flipped(case):
        return float(_sign_p_values(_room(case)[None], 1.0)[0])
    p = min(case.p_value or 0.0, case.p_refute or 0.0)
    runs = _independent_runs(case)
    return min(p, _how_far_apart(*runs)) if runs else p


def _independent_runs(case: Case) -> tuple[Array, Array] | None:
    """Return the arms, less the margin, of a rank-sum test that had one try."""
    is_plain = case.best_of == 1 and not case.looks and None not in case.a + case.b
    if case.rule != "studentised rank-sum" or not is_plain or min(map(len, (case.a, case.b))) < 2:
        return None
    return case.direction * np.array(case.a) - case.threshold, case.direction * np.array(case.b)


def _how_far_apart(a: Array, b: Array) -> float:
    """Arms that lie wholly apart all get one p-value, so Welch's ranks them. Others get 1."""
    if a.min() <= b.max() and b.min() <= a.max():
        return 1.0
    parts = np.array([a.var(ddof=1) / len(a), b.var(ddof=1) / len(b)]) + 1e-100
    degrees = parts.sum() ** 2 / (parts**2 / [len(a) - 1, len(b) - 1]).sum()
    return float(special.stdtr(degrees, -abs(a.mean() - b.mean()) / math.sqrt(parts.sum())))


def _clearest(case: Case) -> tuple[float, float, float]:
    """Return the chance of one deal of the runs, and how far apart the two extreme ones lie."""
    if not (runs := _independent_runs(case)):
        return 0.0, 1.0, 1.0
    pooled, count = np.sort(np.concatenate(runs)), len(runs[0])
    low, high = (_how_far_apart(x[:count], x[count:]) for x in (pooled, pooled[::-1]))
    return 1 / math.comb(len(pooled), count), low, high


def _room(case: Case) -> Array:
    """Return how far each seed is inside the margin, scaled to at most 1. None is at 0."""
    effects = np.array(case.per_seed, dtype=float)
    if case.comparison == "equivalent":
        room = case.threshold - np.abs(effects)
    else:
        room = effects - case.threshold
    sizes = np.abs(room)
    largest = np.nanmax(sizes, initial=0.0) or 1.0
    sizes = np.nan_to_num(sizes / largest, nan=1.0).clip(1e-9)  # A missing run is far out.
    # The sign test has settled on which side a tie lies, and missing runs are sorted last.
    sizes[np.argsort(-room, kind="stable")[case.agreeing :]] *= -1
    return np.asarray(sizes)


def _sign_p_values(rooms: Array, lead: float) -> Array:
    """Return the sign test's for each row, made finer where all its seeds agree.

    They agree the more clearly, the further the nearest is from the margin for their spread.
    """
    count = rooms.shape[1]
    above = (rooms > 0).sum(1)
    majority = np.maximum(above, count - above)
    p = special.bdtrc(np.arange(count + 1) - 1, count, 0.5)[majority]
    sizes = np.abs(rooms[0])  # A flip changes none of them.
    spread = max(np.ptp(sizes), 1e-9)
    # With a lead of 1, this is the chance that evenly distributed sizes lie so close together.
    p[majority == count] *= (spread / (spread + lead * sizes.min())) ** (count - 1)
    return np.asarray(p)


def _flipped(cases: Sequence[Case]) -> Iterator[Array | None]:
    """Yield each case's p-value under every flip. A seed has the same sign in all cases."""
    seeds = [case.seeds or range(len(case.per_seed)) if _is_flipped(case) else () for case in cases]
    names = sorted({name for its in seeds for name in its}, key=str)
    if 2 ** len(names) <= FLIPS:
        bits = np.arange(2 ** len(names)) >> np.arange(len(names))[:, None] & 1
    else:
        bits = np.random.default_rng(0).integers(2, size=(len(names), FLIPS), dtype=np.int8)
    row_of = {name: row for row, name in enumerate(names)}
    for case, its in zip(cases, seeds, strict=True):
        if not its:
            yield None
            continue
        signs = 1 - 2 * bits[[row_of[name] for name in its]].T
        is_as_it_was = np.abs(signs.sum(1)) == len(its)
        rooms = signs * _room(case)
        # Chance could have decided the case at any of its looks.
        counts = {len(its), *(count for count in case.looks if count < len(its))}
        p = np.min([_sign_p_values(rooms[:, :count], LEAD) for count in counts], 0)
        yield np.where(is_as_it_was, 1.0, p)
