"""The claims and cells that a run has collected, whether or not it selected them."""

import os
import shlex
from collections.abc import Iterable, Sequence
from typing import Any, TypedDict, cast

import pytest

from discover.falsify.plain import plain
from discover.falsify.results import Claim
from discover.falsify.verdicts import TOLERATED, recorded_verdicts

TEXT_OPTIONS = ("title", "group", "scope", "source", "beside", "label")


class Slot(TypedDict):
    """A cell before it has run."""

    node: str
    params: dict[str, Any]
    selected: bool


class Entry(TypedDict):
    claim: Claim
    slots: list[Slot]


def _is_claim(item: pytest.Item) -> bool:
    """A bare `claim` marker on a test with no evidence is some other project's own."""
    mark = item.get_closest_marker("claim")
    weighs = mark and "evidence" in getattr(item, "fixturenames", ())
    return bool(mark and (mark.args or mark.kwargs or weighs))


def _described(item: pytest.Item) -> Claim:
    marks = list(item.iter_markers("claim"))
    arguments = dict(zip(("id", "statement"), marks[0].args, strict=False)) | dict(marks[0].kwargs)
    unknown = sorted(set(arguments) - {"id", "statement", "recorded", *TEXT_OPTIONS})
    recorded = arguments.get("recorded")
    texts = [arguments.get("id"), arguments.get("statement")]
    if len(marks) > 1:
        problem = "a test is one claim, and this has several claim markers"
    elif len(marks[0].args) > 2 or not all(isinstance(t, str) and t.strip() for t in texts):
        problem = "the claim marker takes an id and a statement, both text, then only keywords"
    elif unknown:
        problem = (
            f"the claim marker has no {unknown[0]!r}; it has recorded, {', '.join(TEXT_OPTIONS)}"
        )
    elif wrong := [n for n in TEXT_OPTIONS if not isinstance(arguments.get(n), str | None)]:
        problem = f"the claim marker's {wrong[0]} must be text"
    elif not isinstance(recorded, str | tuple | list | None) or not all(
        verdict in tuple(TOLERATED) for verdict in recorded_verdicts(recorded)
    ):
        problem = f"recorded must be one or more of {', '.join(TOLERATED)}; got {recorded!r}"
    else:
        return cast(Claim, plain({k: v for k, v in arguments.items() if v is not None}))
    raise pytest.UsageError(f"{item.nodeid}: {problem}")


def _function(item: pytest.Item) -> str:
    """The test function's node id, as it would be typed where pytest was started."""
    classes = [node.name for node in item.listchain() if isinstance(node, pytest.Class)]
    try:
        path = os.path.relpath(item.path, item.config.invocation_params.dir)
    except ValueError:  # On another drive.
        path = str(item.path)
    return "::".join(
        [path.replace(os.sep, "/"), *classes, getattr(item, "originalname", item.name)]
    )


def _params(item: pytest.Item) -> dict[str, Any]:
    callspec = getattr(item, "callspec", None)
    return dict(plain(callspec.params)) if callspec else {}


def _tell_apart(slots: list[Slot]) -> None:
    """Lambdas and plain objects all print alike. pytest's own ids are unique."""
    if len({repr(slot["params"]) for slot in slots}) < len(slots):
        for slot in slots:
            slot["params"] = {"id": slot["node"].partition("[")[2].removesuffix("]")}


def manifest(
    collected: Iterable[pytest.Item], selected: Sequence[pytest.Item], seeds: Sequence[int]
) -> dict[str, Entry]:
    """By claim id, in the order of collection."""
    chosen = {item.nodeid for item in selected}
    entries: dict[str, Entry] = {}
    # A node that was collected twice counts once, as the copy that will run.
    for item in {item.nodeid: item for item in (*collected, *selected)}.values():
        if not _is_claim(item):
            continue
        claim = _described(item)
        seed_option = f"--claims-seeds={','.join(map(str, seeds))}"
        claim["rerun"] = shlex.join(["pytest", _function(item), seed_option])
        entry = entries.setdefault(claim["id"], {"claim": claim, "slots": []})
        if entry["claim"] != claim:
            raise pytest.UsageError(
                f"the claim id {claim['id']!r} is used by both {entry['slots'][0]['node']} and "
                f"{item.nodeid}: a claim is one test function, with one marker"
            )
        slot: Slot = {
            "node": item.nodeid,
            "params": _params(item),
            "selected": item.nodeid in chosen,
        }
        entry["slots"].append(slot)
    for entry in entries.values():
        _tell_apart(entry["slots"])
    return entries
