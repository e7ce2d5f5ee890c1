"""The claims and cases that a run has collected, whether or not it selected them."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral

import msgspec
import pytest

from discover.plugin.params import given_ids, given_params, shown_params, whole_id
from discover.plugin.rerun import rerun_command
from discover.runs.plain import plain
from discover.stats.cases import Json
from discover.stats.looks import MAX_SEEDS_WITH_LOOKS
from discover.stats.results import Proposition
from discover.stats.verdicts import TOLERATED, recorded_verdicts
from discover.stats.wording import check_wording

TEXT_OPTIONS = (
    "title",
    "scorecard",
    "group",
    "scope",
    "source",
    "beside",
    "label",
    "disclaimed_by",
    "revised",
)
COUNT_OPTIONS = ("at_least", "max_seeds", "lead")
OPTIONS = ("recorded", *TEXT_OPTIONS, *COUNT_OPTIONS, "wording", "value_labels")


class PlannedCase(msgspec.Struct):
    """A case before it has run."""

    node: str
    params: dict[str, Json]
    selected: bool
    copies: list[str] = []  # Further selected nodes that run this very case

    @property
    def nodes(self) -> list[str]:
        return [self.node, *self.copies]


class PlannedClaim(msgspec.Struct):
    proposition: Proposition
    slots: list[PlannedCase]


def manifest(
    collected: Iterable[pytest.Item], selected: Sequence[pytest.Item], seeds: Sequence[int]
) -> list[PlannedClaim]:
    """List the claims with their cases, in the order of collection."""
    selected_nodes = {item.nodeid for item in selected}
    # A node that was collected twice counts once, as the copy that will run.
    items = {item.nodeid: item for item in (*collected, *selected)}
    entries: dict[str, PlannedClaim] = {}
    cases: dict[object, PlannedCase] = {}
    for item in filter(_is_claim, items.values()):
        proposition = _proposition(item, seeds)
        entry = entries.setdefault(proposition.id, PlannedClaim(proposition, []))
        if entry.proposition != proposition:
            raise pytest.UsageError(
                f"the claim id {proposition.id!r} is used by both {entry.slots[0].node} and "
                f"{item.nodeid}: a claim is one test function, with one marker"
            )
        slot = PlannedCase(item.nodeid, shown_params(item), item.nodeid in selected_nodes)
        first = cases.setdefault(_case_of(item), slot)
        if first is slot:
            entry.slots.append(slot)
        elif slot.selected and first.selected:
            first.copies.append(slot.node)
        elif slot.selected:
            first.node, first.selected = slot.node, True
    for entry in entries.values():
        _tell_apart(entry.slots, items)
        if (entry.proposition.at_least or 0) > len(entry.slots):
            raise pytest.UsageError(
                f"{entry.slots[0].node}: at_least is {entry.proposition.at_least}, "
                f"but the claim has only {len(entry.slots)} cases"
            )
    return list(entries.values())


def _case_of(item: pytest.Item) -> object:
    """Give what the copies of a case share: a plugin's, or a value listed twice with no id."""
    given = given_params(item)
    is_repeated = len(given) < len(getattr(getattr(item, "callspec", None), "params", {}))
    values = [
        repr(value) if isinstance(value, str | int | float) else id(value) if is_repeated else item
        for value in given.values()
    ]
    return item.parent, getattr(item, "originalname", item.name), *values, *given_ids(item)


def _is_claim(item: pytest.Item) -> bool:
    """A bare `claim` marker on a test with no evidence is some other project's own."""
    mark = item.get_closest_marker("claim")
    weighs = mark and "evidence" in getattr(item, "fixturenames", ())
    return bool(mark and (mark.args or mark.kwargs or weighs))


def _proposition(item: pytest.Item, seeds: Sequence[int]) -> Proposition:
    try:
        arguments = _marker_arguments(list(item.iter_markers("claim")))
    except ValueError as error:
        raise pytest.UsageError(f"{item.nodeid}: {error}") from None
    most = item.config.getoption("claims_max_seeds")
    if most and "over_seeds" in getattr(item, "fixturenames", ()):
        arguments["max_seeds"] = most
    else:
        most = None
    return Proposition(**arguments, rerun=rerun_command(item, arguments["id"], seeds, most))


def _marker_arguments(marks: list[pytest.Mark]) -> dict[str, Json]:
    if len(marks) > 1:
        raise ValueError("a test is one claim, and this has several claim markers")
    (mark,) = marks
    arguments = dict(zip(("id", "statement"), mark.args, strict=False)) | dict(mark.kwargs)
    texts = [arguments.get("id"), arguments.get("statement")]
    if len(mark.args) > 2 or not all(isinstance(text, str) and text.strip() for text in texts):
        raise ValueError(
            "the claim marker takes an id and a statement, both text, then only keywords"
        )
    if unknown := sorted(arguments.keys() - {"id", "statement", *OPTIONS}):
        raise ValueError(f"the claim marker has no {unknown[0]!r}; it has {', '.join(OPTIONS)}")
    for name in TEXT_OPTIONS:
        if not isinstance(arguments.get(name), str | None):
            raise ValueError(f"the claim marker's {name} must be text")
    for name in COUNT_OPTIONS:
        count = arguments.get(name)
        is_whole = isinstance(count, Integral) and not isinstance(count, bool)
        if count is not None and not (is_whole and count >= 1):
            raise ValueError(f"{name} must be a whole number of at least 1, not {count!r}")
    if (arguments.get("max_seeds") or 0) > MAX_SEEDS_WITH_LOOKS:
        raise ValueError(f"max_seeds may be {MAX_SEEDS_WITH_LOOKS} at most")
    check_wording(arguments.get("wording") or {})
    _check_value_labels(plain(arguments.get("value_labels") or {}))
    recorded = arguments.get("recorded")
    if not isinstance(recorded, str | tuple | list | None) or not all(
        verdict in tuple(TOLERATED) for verdict in recorded_verdicts(recorded)
    ):
        raise ValueError(
            f"recorded must be one or more of {', '.join(TOLERATED)}; got {recorded!r}"
        )
    return {name: plain(value) for name, value in arguments.items() if value is not None}


def _check_value_labels(labels: Json) -> None:
    try:
        msgspec.convert(labels, dict[str, str | dict[str, str]])
    except msgspec.ValidationError:
        raise ValueError(
            "value_labels maps a parameter's name to text such as 'width {}', "
            "or to a mapping from its values to text"
        ) from None


def _tell_apart(slots: list[PlannedCase], items: Mapping[str, pytest.Item]) -> None:
    """Name cases by their ids where their parameters look alike, as lambdas do."""
    if len({repr(slot.params) for slot in slots}) < len(slots):
        ids = [whole_id(items[slot.node]) for slot in slots]
        are_distinct = len(set(ids)) == len(ids)
        for number, (slot, its_id) in enumerate(zip(slots, ids, strict=True), start=1):
            slot.params = {"id": its_id if are_distinct else f"{its_id} ({number})"}
