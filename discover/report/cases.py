"""Name the cases of a claim, by the values of their parameters."""

import re
from collections.abc import Iterable, Sequence
from itertools import combinations

from discover.stats.cases import Case
from discover.stats.results import Claim
from discover.stats.verdicts import VERDICTS

RIVAL = "against"  # A parameter of this name holds a rival.


def _formatted(value: object, form: str | None) -> str:
    """Among numbers, a parameter may also be None or a word, which is shown as it is."""
    try:
        return format(value, form or "")
    except (TypeError, ValueError):
        return str(value)


def _label(claim: Claim, name: str, value: object) -> str:
    """Words speak for themselves. A number needs its parameter's name."""
    given = claim.value_labels.get(name, {})
    if isinstance(given, str):
        return re.sub(r"\{(?::([^{}]{0,20}))?\}", lambda slot: _formatted(value, slot[1]), given)
    text = given.get(str(value))
    if name == RIVAL:
        return f"{RIVAL} {text or value}"
    return text or (value if isinstance(value, str) else f"{name} = {value}")


def _labels(claim: Claim, case: Case) -> tuple[str, ...]:
    names = sorted(case.params, key=RIVAL.__eq__)
    return tuple(_label(claim, name, case.params[name]) for name in names)


def case_name(claim: Claim, case: Case) -> str:
    return ", ".join(_labels(claim, case))


def _handles(claim: Claim, case: Case) -> list[tuple[str, ...]]:
    """List the ways to name a case, shortest first: one of its values, two of them, or all."""
    labels = _labels(claim, case)
    return [*combinations(labels, 1), *combinations(labels, 2), labels]


def worst_first(cases: Iterable[Case]) -> list[Case]:
    return sorted(cases, key=lambda case: (VERDICTS.index(case.verdict), _room_to_spare(case)))


def _room_to_spare(case: Case) -> float:
    """Count it in margins, since the cases of one claim may have different units."""
    if case.effect is None:
        return 0.0
    is_two_sided = case.comparison == "equivalent"
    room = case.threshold - abs(case.effect) if is_two_sided else case.effect - case.threshold
    return room / (case.margin or 1)


def _shortfall(case: Case) -> float:
    """Of cases that fall short, the worst are named first. The others keep their order."""
    return _room_to_spare(case) if case.verdict in ("refuted", "inconclusive") else 0.0


def where(claim: Claim, chosen: Sequence[Case], most: int = 4) -> str:
    """Name these cases, as in "copy; GRU, sort". A value stands for all cases that have it."""
    chosen_ids = set(map(id, chosen))
    others = [case for case in claim.cases if id(case) not in chosen_ids]
    taken = {frozenset(handle) for case in others for handle in _handles(claim, case)}
    names: dict[str, None] = {}
    for case in sorted(chosen, key=_shortfall):
        *short, whole = _handles(claim, case)
        names[", ".join(next((way for way in short if frozenset(way) not in taken), whole))] = None
        if len(names) > most:
            return f"such as {'; '.join(list(names)[: max(1, most - 1)])}"
    return "; ".join(names)
