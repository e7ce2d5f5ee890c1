"""Choose among role schemes, on rows apart from the scored ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from discover.auditor.analyses.estimators import (
    BAG,
    Assignment,
    Hypothesis,
    counts_in,
    labels_of,
)
from discover.auditor.analyses.holdout import Holdout
from discover.auditor.analyses.word_vectors import tpr_of
from discover.auditor.subjects import Subject
from discover.runs.arrays import Array
from discover.tpr.errors import LEAST_LEFT, Errors
from discover.tpr.fixed_fillers import FillerTable

MOST_HYPOTHESES = 6  # Each is weighed against every other.
# As shares of what a bag of words leaves
MARGIN = 0.05
TIE = 0.01  # A scheme with more roles must earn them by so much,
STANDARD_ERRORS = 2  # and beyond chance.
LEAST_KNOWN = 0.5  # Of the roles in new rows
LEARNED = "learned roles"
MEANINGS = {
    "left-to-right": "its position, counted from the start",
    "right-to-left": "its position, counted from the end",
    "bidirectional": "its position, counted from both ends",
    "wickel": "its two neighbours",
    "tree": "its path in a binary tree that is built by merging symbols in sorted order",
    BAG: "the same for every symbol",
    LEARNED: "what the learnt rule gives it",
}


@dataclass(frozen=True)
class Choice:
    tied: list[Assignment]  # Those that the best does not beat, the simplest first
    tried: list[Assignment]  # With the bag of words, best first
    untried: list[Assignment]


def meaning(scheme: Assignment) -> str:
    """Say what a symbol's role is under this scheme."""
    if not isinstance(scheme, Hypothesis) or scheme.name == LEARNED:
        return MEANINGS[str(scheme)]
    labels = list(dict.fromkeys(chain(*scheme.labels[:10])))[:2]
    return f"a label such as {' or '.join(f'“{label!s:.40}”' for label in labels)}"


def choose(
    holdout: Holdout[Subject], candidates: Sequence[Assignment], fillers: FillerTable | None
) -> Choice:
    untried = [scheme for scheme in candidates if _is_hopeless(holdout, scheme)]
    tried = [scheme for scheme in candidates if scheme not in untried] or [untried.pop(0)]
    # With one role it is a bag of words, and an ideal that was built on it would have no order.
    with_roles = [scheme for scheme in tried if _count_of_roles(holdout, scheme) > 1] or tried
    errors = {
        scheme: Errors.of(holdout.predicted(tpr_of(scheme, fillers)), holdout.test.states)
        for scheme in (*tried, BAG)
    }
    unit = max(errors[BAG].mse, LEAST_LEFT * errors[BAG].variance)
    left: Mapping[Assignment, Array] = {name: found.by_row / unit for name, found in errors.items()}
    best = min(with_roles, key=lambda scheme: left[scheme].mean())

    def is_beaten(scheme: Assignment) -> bool:
        lead = left[scheme] - left[best]
        return bool(lead.mean() > max(TIE, STANDARD_ERRORS * lead.std() / len(lead) ** 0.5))

    def complexity(scheme: Assignment) -> tuple[int, bool]:
        """Of two with as many roles, the user's own has the better name."""
        return _count_of_roles(holdout, scheme), not isinstance(scheme, Hypothesis)

    return Choice(
        tied=sorted((scheme for scheme in with_roles if not is_beaten(scheme)), key=complexity),
        tried=sorted(errors, key=lambda scheme: errors[scheme].mse),
        untried=untried,
    )


def _count_of_roles(holdout: Holdout[Subject], scheme: Assignment) -> int:
    return len(counts_in(scheme, holdout.fit).roles)


def _is_hopeless(holdout: Holdout[Subject], scheme: Assignment) -> bool:
    """Nothing can be predicted from a role that the fit never saw."""
    if scheme not in ("wickel", "tree"):
        return False
    seen = set(counts_in(scheme, holdout.fit).roles)
    new = list(chain(*labels_of(scheme, holdout.test.rows)))
    return sum(map(seen.__contains__, new)) < LEAST_KNOWN * len(new)


def check_names(names: Sequence[object]) -> None:
    """Refuse names that rival hypotheses cannot have."""
    if len(names) > MOST_HYPOTHESES:
        raise ValueError(f"roles has {len(names)} hypotheses, and the limit is {MOST_HYPOTHESES}")
    for name in names:
        if not isinstance(name, str) or not name.strip():
            raise ValueError(f"each hypothesis in roles needs a name, not {name!r:.40}")
        if name == LEARNED or names.count(name) > 1:
            raise ValueError(f"the name {name!r} is taken: give each hypothesis its own")
