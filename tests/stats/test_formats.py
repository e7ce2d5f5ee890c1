"""What any release stored in `verdicts.json` opens whole."""

import json
from pathlib import Path

import pytest

from discover.cli import main

STORED = Path(__file__).parents[1] / "formats"
FORMAT_1 = sorted(STORED.glob("verdicts-1*.json"))
NOTICE = "judged by older rules"


def opened(file, out):
    assert main(["report", str(file), "--out", str(out)]) == 0
    texts = [(out / name).read_text(encoding="utf-8") for name in ("index.html", "summary.md")]
    return json.loads((out / "verdicts.json").read_bytes()), texts


def holds_all_of(new, old):
    """A field may be added, and an empty one may take its default."""
    if isinstance(old, dict):
        return all(value is None or holds_all_of(new[name], value) for name, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds_all_of, new, old))
    return new == old


@pytest.mark.slow
@pytest.mark.parametrize("file", FORMAT_1, ids=lambda file: file.stem)
def test_format_1_keeps_its_verdicts_and_numbers_and_gets_one_notice(tmp_path, file):
    stored = json.loads(file.read_bytes())
    migrated, texts = opened(file, tmp_path / "once")
    assert (stored.pop("format"), migrated["format"]) == (1, 2)
    stored.pop("edition", None)
    assert holds_all_of(migrated, stored)
    assert [text.count(NOTICE) for text in texts] == [1, 1]
    assert opened(tmp_path / "once/verdicts.json", tmp_path / "twice") == (migrated, texts)


def test_an_old_verdict_is_not_judged_again(tmp_path):
    migrated, (page, _) = opened(STORED / "verdicts-1-warnings.json", tmp_path)
    noise, gate = migrated["claims"]
    assert (noise["standing"], gate["standing"]) == ("mixed", "holds")
    assert "for points, write 0.02" in page


def test_format_2_opens_as_it_is(tmp_path):
    stored = STORED / "verdicts-2.json"
    results, texts = opened(stored, tmp_path)
    assert holds_all_of(results, json.loads(stored.read_bytes()))
    assert not any(NOTICE in text for text in texts)


@pytest.mark.slow
def test_runs_of_every_release_can_be_compared(tmp_path):
    files = [*FORMAT_1, STORED / "verdicts-2.json"]
    assert main(["report", *map(str, files), "--out", str(tmp_path)]) == 0
    assert NOTICE in (tmp_path / "index.html").read_text(encoding="utf-8")
