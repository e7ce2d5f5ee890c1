"""The commands, with every flag."""

import json
import subprocess
import sys
from importlib import metadata
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest

from discover import load

(SCRIPT,) = metadata.entry_points(group="console_scripts", name="discover")
FIT_FIELDS = "rows r2 mse scored_on fitted_rows scored_rows left_out repeated roles role_dim"
FIT_FIELDS += " filler_dim l21 converged"


def discover(line):
    return SCRIPT.load()(line.split())


def verdicts(folder):
    claims = json.loads(Path(folder, "verdicts.json").read_bytes())["claims"]
    return {claim["id"]: claim["verdict"] for claim in claims}


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    """Two networks as arrays and as tables, with their sequences and a file of roles."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    rows = rng.integers(5, size=(400, 4))
    lines = [" ".join(map(str, row)) for row in rows]
    Path("rows.txt").write_text("\n".join(lines))
    Path("own.roles").write_text("w x y z\n" * 400)
    for name in "ab":
        states = np.eye(5)[rows].reshape(400, 20) @ rng.normal(size=(20, 6))
        np.savez(name, hidden=states, other=states[:, :2])
        numbers = (" ".join(map(str, state)) for state in states)
        Path(f"{name}.tsv").write_text("\n".join(map("\t".join, zip(lines, numbers, strict=True))))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("a.tsv", {"roles": "bidirectional", "rows": 400, "scored_rows": 87, "repeated": 0}),
        ("a.npz --sequences rows.txt --key hidden --roles ltr", {"r2": pytest.approx(1)}),
        ("a.tsv --role-dim 2 --filler-dim 3", {"role_dim": 2, "filler_dim": 3}),
        ("a.tsv --l21 0.01", {"l21": 0.01}),
        ("a.tsv --l21 auto", {"left_out": 0}),
        (
            "a.tsv --roles own.roles --test a.tsv --test-roles own.roles",
            {"fitted_rows": 400, "repeated": 400, "r2": pytest.approx(1)},
        ),
    ],
)
def test_fit(capsys, line, expected):
    assert discover(f"fit {line} --json") == 0
    found = json.loads(capsys.readouterr().out)
    assert found.keys() >= set(FIT_FIELDS.split())
    assert {name: found[name] for name in expected} == expected


def test_audit_and_report():
    options = "--roles own.roles --sequences rows.txt --key hidden --seed 3"
    assert discover(f"audit a.npz b.npz --out first {options}") == 0
    assert verdicts("first")["roles-matter"] == "supported"
    assert set(verdicts("first").values()) != {"supported"}  # And yet the exit code was 0.
    Path("look").mkdir()
    Path("look/report.html.j2").write_text("{{ run.replicate }}s")
    assert discover("report first/verdicts.json --out second --templates look") == 0
    assert Path("second/index.html").read_text().startswith("blocks")
    assert discover("report first/verdicts.json second/verdicts.json --out both") == 0
    assert "roles-matter" in Path("both/index.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("token", ["-1", "object"])
def test_audit_lm(token):
    transformers = pytest.importorskip("transformers", reason="needs the extra `lm`")
    import tokenizers
    import torch

    nouns = ["cat", "dog", "fox", "hen", "owl", "pig", "ram"]
    words = {word: i for i, word in enumerate(["?", "sees", ".", *nouns])}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(words, unk_token="?"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained("model")
    config = transformers.GPT2Config(vocab_size=10, n_embd=16, n_layer=2, n_head=2)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        transformers.GPT2LMHeadModel(config).save_pretrained("model")
    lines = [f"{a} {b} sees {c} .,{a},{b},{c}" for a, b, c in permutations(nouns, 3)]
    Path("s.csv").write_text("\n".join(["sentence,kind,subject,object", *lines]))
    assert discover(f"audit-lm model s.csv --out lm --token {token} --device cpu --seed 1") == 0
    assert verdicts("lm")["symbols-matter"] == "supported"


def test_named_columns_learned_roles_and_an_untrained_network():
    rows = np.random.default_rng(0).integers(5, size=(400, 4))
    one_hot = np.eye(5)[rows].reshape(400, 20)
    header = ",".join(["wörds", "half", *(f"d{number}" for number in range(20))])
    for name, states in (("a.csv", one_hot), ("before.csv", np.eye(5, 20)[rows].sum(1))):
        lines = [
            f"{' '.join(map(str, row))},a a b b,{','.join(map(str, state))}"
            for row, state in zip(rows, states, strict=True)
        ]
        Path(name).write_text("\n".join([header, *lines]), encoding="cp850")
    Path("place.roles").write_text("w x y z\n" * 400)
    reading = "--sequence-column wörds --state-columns d* --encoding cp850"
    assert discover(f"fit a.csv --roles learn --save tpr {reading}") == 0
    assert load("tpr").role_dim == 4
    options = "--roles place=place.roles --role-columns half --untrained before.csv --learn-roles"
    chosen = "--schemes ltr,rtl --claims training-adds,rival-roles"
    assert discover(f"audit a.csv --out out {options} {chosen} {reading}") == 0
    assert verdicts("out").keys() == {"training-adds", "rival-roles"}


@pytest.mark.parametrize(
    "line",
    ["fit absent", "audit absent --out x", "audit-lm m absent --out x", "report absent --out x"],
)
def test_bad_input_exits_with_2(line):
    assert discover(line) == 2


@pytest.mark.parametrize(("line", "code"), [("cache list", 0), ("cache clear", 0), ("absent", 2)])
def test_as_a_module(line, code):
    assert subprocess.run([sys.executable, "-m", "discover", *line.split()]).returncode == code
