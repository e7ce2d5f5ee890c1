"""The parameters of a case as a report shows them, which is no more than pytest's id shows."""

import enum
import re
from collections.abc import Iterator
from numbers import Real
from pathlib import Path, PurePath
from typing import Any

import pytest

from discover.runs.files import shown_path, without_local_paths
from discover.runs.plain import plain
from discover.stats.cases import Json

LONGEST_VALUE = 200  # In letters
RAW_IDS = "disable_test_id_escaping_and_forfeit_all_rights_to_community_support"


def given_params(item: pytest.Item) -> dict[str, object]:
    """Return the user's parameters, without those of plugins that repeat a test."""
    params = getattr(getattr(item, "callspec", None), "params", {})
    return {name: value for name, value in params.items() if not name.startswith("__")}


def shown_params(item: pytest.Item) -> dict[str, Json]:
    """Plain numbers and text are shown, unless the user gave an id. The rest goes by its id."""
    root, given = item.config.rootpath, given_params(item)
    shown: dict[str, Json] = {}
    for names, its_id in _groups(item):
        values = {name: _shown(name, given[name], its_id, root) for name in names if name in given}
        by_id = [name for name, value in values.items() if value == its_id]
        shown |= {name: value for name, value in values.items() if name not in by_id[1:]}
    shown = without_local_paths(shown, root)
    return {name: v[:LONGEST_VALUE] if isinstance(v, str) else v for name, v in shown.items()}


def given_ids(item: pytest.Item) -> Iterator[str]:
    """Yield the ids of the case, but for those that pytest made by numbering a repeated value."""
    given = given_params(item)
    for names, its_id in _groups(item):
        own = "-".join(str(given.get(name)) for name in names) if given.keys() & names else its_id
        number = r"(_\d+)?" if own[-1:].isdecimal() else r"\d*"
        if not re.fullmatch(re.escape(own) + number, its_id):
            yield its_id


def whole_id(item: pytest.Item) -> str:
    its_id = _unescaped(getattr(getattr(item, "callspec", None), "id", ""), item.config)
    return str(without_local_paths(its_id, item.config.rootpath))[-LONGEST_VALUE:]


def _shown(name: str, value: object, its_id: str, root: Path) -> Json:
    def in_the_id(pattern: str) -> re.Match[str] | None:
        # pytest joins a case's ids by hyphens, and numbers those that occur twice.
        return re.search(rf"(?:^|-)({pattern})_?\d*(?:-|\Z)", its_id)

    numbered = in_the_id(rf"{re.escape(name)}\d+")  # pytest's own id for an object
    if numbered and isinstance(value, PurePath):
        return shown_path(value, root) if value.is_absolute() else value.as_posix()
    if numbered and (isinstance(value, Real) or getattr(value, "shape", None) == ()):
        return plain(value)  # One of numpy's numbers
    is_plain = value is None or isinstance(value, str | int | float | enum.Enum)
    text = str(value) if is_plain else getattr(value, "__name__", None)
    if isinstance(text, str) and in_the_id(re.escape(text)):
        return plain(value) if is_plain else text
    return numbered[1] if numbered else its_id


def _unescaped(its_id: str, config: pytest.Config) -> str:
    return its_id if config.getini(RAW_IDS) else its_id.encode().decode("unicode_escape", "replace")


def _groups(item: pytest.Item) -> Iterator[tuple[list[str], str]]:
    """Yield the names of the parameters that were listed together, with their id."""
    callspec: Any = getattr(item, "callspec", None)
    if callspec is None:
        return
    first_of: dict[str, str] = {}
    for mark in item.iter_markers("parametrize"):
        names = mark.args[0] if mark.args else mark.kwargs["argnames"]
        names = names.replace(",", " ").split() if isinstance(names, str) else list(names)
        first_of |= dict.fromkeys(names, names[0])
    groups: dict[str, list[str]] = {}
    for name in callspec.params:
        groups.setdefault(first_of.get(name, name), []).append(name)
    ids = getattr(callspec, "_idlist", ())
    if len(ids) != len(groups):  # A hook listed several together, and nothing says which.
        groups, ids = {"": list(callspec.params)}, [callspec.id]
    for names, its_id in zip(groups.values(), ids, strict=True):
        yield names, _unescaped(its_id, item.config)
