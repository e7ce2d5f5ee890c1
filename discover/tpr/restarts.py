"""The low-rank fit from several starts, where one might stop short of the optimum.

With most pairs seen, the singular vectors start near it. With gaps they mislead: roles that share
no filler, as subjects and verbs, look independent, and take dimensions that others need.
"""

import numpy as np

from discover.runs.arrays import Array
from discover.tpr import als
from discover.tpr.als import Solution, descend, singular_start
from discover.tpr.grams import gram_for
from discover.tpr.problem import Problem, solve_full_rank

NEARLY_COMPLETE = 0.9  # Of the grid of roles and fillers
RESTARTS = 12
RESTARTS_IF_LARGE = 2
SMALL = 1000  # Pairs
STARTS_THAT_AGREE = 4
SAME_LOSS = 1e-4  # As a share of the variance
EXACT = 1e-6
TRIAL_SWEEPS = 40
# Every other start has spare dimensions, which open a way round, until this penalty prunes them.
SPARE_DIMS = 2
PRUNING = (0.03, 0.003)


def solve_low_rank(problem: Problem, dims: tuple[int, int], l21: float) -> Solution:
    gram = gram_for(problem, dims[1])
    first = best = descend(problem, gram, singular_start(problem, dims), l21, als.MAX_SWEEPS)
    if not _may_be_trapped(problem, dims, first):
        return first

    least_possible = 0.0
    if problem.is_dense:
        least_possible = problem.total - float(np.vdot(solve_full_rank(problem)[0], problem.cross))
    is_small = len(problem.counts) <= SMALL
    rng = np.random.default_rng(0)
    losses = [first.loss]
    for number in range(RESTARTS if is_small else RESTARTS_IF_LARGE):
        agreeing = sum(loss <= best.loss + SAME_LOSS * problem.total for loss in losses)
        if best.loss <= least_possible + EXACT * problem.total:
            break
        if agreeing >= (STARTS_THAT_AGREE if is_small else 2):
            break
        spare = SPARE_DIMS * (number % 2) if is_small else 0
        outer, inner = (
            _orthonormal(np.empty((size, 0)), min(dim + spare, size), rng)
            for size, dim in zip(problem.shape, dims, strict=True)
        )
        for strength in PRUNING if spare else ():
            pruned = descend(problem, gram, (outer, inner), strength, TRIAL_SWEEPS // 2)
            outer = _orthonormal(pruned.outer, dims[0], rng)
            inner = _orthonormal(pruned.inner, dims[1], rng)
        found = descend(problem, gram, (outer, inner), l21, TRIAL_SWEEPS)
        losses.append(found.loss)
        best = min(best, found, key=lambda solution: solution.loss)
    if best is first or best.converged:
        return best
    return descend(problem, gram, (best.outer, best.inner), l21, als.MAX_SWEEPS)


def _may_be_trapped(problem: Problem, dims: tuple[int, int], found: Solution) -> bool:
    """Only a side whose dimensions are all in use, and fewer than its entries, can trap a fit."""
    sides = zip(found.core.shape, dims, problem.shape, strict=False)
    is_tight = any(used == dim < size for used, dim, size in sides)
    return is_tight and len(problem.counts) < NEARLY_COMPLETE * np.prod(problem.shape).item()


def _orthonormal(table: Array, dim: int, rng: np.random.Generator) -> Array:
    """A basis of its first `dim` columns, with random ones where it has too few."""
    filled = np.hstack([table, rng.normal(size=(len(table), dim))])
    return np.asarray(np.linalg.qr(filled[:, :dim])[0])
