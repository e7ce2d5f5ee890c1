"""The claims' measurements on argmax_pos, a task of two arguments: which roles describe it?"""

from collections.abc import Hashable
from dataclasses import dataclass

from discover.auditor.analyses.holdout import Encoder, Estimator, Score
from discover.auditor.analyses.scores import r2
from discover.study.analyses.edits import Steering, steering
from discover.study.analyses.exact_tpr import RoleFiller
from discover.study.analyses.features import SumOfFeatures
from discover.study.analyses.ideals import r2_if_exact
from discover.study.experiments.holdouts import holdout_of, usual_tpr
from discover.study.experiments.operations import swaps_and_replacements
from discover.study.networks.network import Network
from discover.study.networks.tasks import Tokens, argmax_pos

INPUT, ANSWER, WINNER = "the TPR of the input", "the answer alone", "roles that name the winner"


@dataclass(frozen=True)
class ArgumentRoles:
    """Held-out R² on a task of two arguments, by what the roles name."""

    neither: Score
    argument: Score
    position: Score  # Within the argument
    both: Score
    ideal: Score  # With both, on states that are exactly their TPR's
    arbitrary: Score  # As many roles as `argument` has, dealt at random


def argument_roles(network: Network) -> ArgumentRoles:
    holdout = holdout_of(network)
    rng = holdout.rng("arbitrary roles")

    def both(row: Tokens) -> list[tuple[int, int]]:
        return [divmod(i, len(row) // 2) for i in range(len(row))]

    def arbitrary(row: Tokens) -> list[Hashable]:
        return list(rng.integers(2, size=len(row)).tolist())

    return ArgumentRoles(
        neither=r2(holdout, RoleFiller("bag-of-words")),
        argument=r2(holdout, RoleFiller(lambda row: [argument for argument, _ in both(row)])),
        position=r2(holdout, RoleFiller(lambda row: [position for _, position in both(row)])),
        both=r2(holdout, RoleFiller(both)),
        ideal=r2_if_exact(holdout, RoleFiller(both)),
        arbitrary=r2(holdout, RoleFiller(arbitrary)),
    )


@dataclass(frozen=True)
class FitAndEdits:
    r2: Score
    edits: dict[str, Steering]


def _with_the_winner(row: Tokens) -> list[tuple[int, int, bool]]:
    """Give each letter's place and length, and whether the second argument is largest there."""
    half = len(row) // 2
    winner = row[half:].index(max(row[half:]))
    return [(place, half, place % half == winner) for place in range(len(row))]


def accounts(network: Network) -> dict[str, FitAndEdits]:
    """Each account knows the input. The last two have done the task's comparison as well."""
    holdout = holdout_of(network)
    estimators: dict[str, Estimator[Encoder]] = {
        INPUT: usual_tpr(network),
        ANSWER: SumOfFeatures(lambda row: [("answer", str(argmax_pos(row)))]),
        WINNER: RoleFiller(_with_the_winner),
    }
    edits = swaps_and_replacements(holdout)
    return {
        name: FitAndEdits(
            r2(holdout, estimator),
            {kind: steering(holdout, estimator, made) for kind, made in edits.items()},
        )
        for name, estimator in estimators.items()
    }
