"""Learned roles, rival hypotheses, and what a scheme leaves."""

import json
from collections import defaultdict
from itertools import accumulate

import numpy as np
import pytest

import discover
from discover.cli import main
from discover.tpr.context.features import KINDS, PLAIN, Feature
from discover.tpr.context.tokens import FlatSequences
from tests.helpers.audits import exhibits, queues, summarised, verdicts
from tests.helpers.files import ROOT, TPDN, needs_tpdn, python_blocks, run
from tests.helpers.synthetic import sequences, write_vectors


def since_a_separator(row):
    return [i - max([-1, *(j for j in range(i + 1) if row[j] == 0)]) for i in range(len(row))]


def repeats(row):
    return [row[:i].count(symbol) for i, symbol in enumerate(row)]


def sorted_place(row):
    return np.argsort(np.argsort(row, kind="stable")).tolist()


def by_a_machine(row):
    moves = [[1, 0, 2, 0, 1, 2, 0, 1], [2, 1, 0, 0, 2, 1, 1, 0], [0, 2, 1, 2, 2, 0, 1, 1]]
    return list(accumulate(row[:-1], lambda state, symbol: moves[state][symbol], initial=0))


def bound(rng, rows, scheme, noise=0.3):
    vectors = defaultdict(lambda: rng.normal(size=24))
    states = [sum(vectors[pair] for pair in zip(scheme(row), row, strict=True)) for row in rows]
    return np.array(states) + noise * rng.normal(size=(len(rows), 24))


def held_out_r2(rows, states, roles):
    return discover.fit(rows[500:], states[500:], roles).r2(rows[:500], states[:500], unseen="skip")


@pytest.mark.slow
@pytest.mark.parametrize("scheme", [since_a_separator, repeats, sorted_place, queues, by_a_machine])
def test_planted_roles_are_found(rng, scheme):
    rows = sequences(rng, 2500, lengths=(3, 7))
    states = bound(rng, rows, scheme)
    roles = discover.learn_roles(rows[500:], states[500:])
    assert held_out_r2(rows, states, roles) > held_out_r2(rows, states, scheme) - 0.02
    assert roles.n_roles <= len({role for row in rows for role in scheme(row)})


def test_noise_and_a_bag_get_one_role(rng):
    rows = sequences(rng, 1500)
    for states in (rng.normal(size=(1500, 8)), bound(rng, rows, lambda row: [0] * len(row))):
        assert discover.learn_roles(rows, states).n_roles == 1


def test_remembered_copies_are_no_roles(rng):
    rows, states = sequences(rng, 60, lengths=(6, 6)), rng.normal(size=(60, 8))
    assert discover.learn_roles(rows * 20, np.tile(states, (20, 1))).n_roles == 1


@pytest.mark.slow
def test_they_are_seeded_see_any_sequence_and_are_saved_with_their_tpr(rng, tmp_path):
    rows = sequences(rng, 800, lengths=(3, 7))
    states = bound(rng, rows, since_a_separator)
    roles = discover.learn_roles(rows, states, seed=3)
    assert roles == discover.learn_roles(rows, states, seed=3)
    assert "distance from the last “0”" in roles.rule
    assert roles([]) == []
    assert set(roles(["new"] * 30)) <= set(range(roles.n_roles))
    tpr = discover.fit(rows, states, roles)
    tpr.save(tmp_path / "tpr")
    np.testing.assert_array_equal(discover.load(tmp_path / "tpr").encode(rows), tpr.encode(rows))


def test_tprs_of_format_2_still_open():
    # It was fitted to the number of distinct symbols.
    tpr = discover.load(ROOT / "tests/formats/tpr-2-learned.safetensors")
    np.testing.assert_allclose(tpr.encode([[1, 1, 2], [3, 3, 3]]), [[2], [1]], atol=1e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_a_feature_depends_on_its_own_sequence_alone(rng, kind):
    rows = sequences(rng, 30, letters=4, lengths=(1, 7))
    feature = Feature(
        kind, () if kind in PLAIN else (1, 2, "101 010") if "machine" in kind else (1, 2)
    )
    alone = np.concatenate([feature.of(FlatSequences([row])) for row in rows])
    np.testing.assert_array_equal(feature.of(FlatSequences(rows)), alone)


@pytest.mark.slow
@needs_tpdn
def test_on_a_published_network_they_match_the_best_scheme(capsys):
    def r2(roles):
        assert main(["fit", str(TPDN / "example"), "--roles", roles, "--json"]) == 0
        return json.loads(capsys.readouterr().out)["r2"]

    assert r2("learn") >= r2("bidirectional")


@pytest.mark.slow
def test_the_audit_says_what_is_left_and_learns_it(rng, tmp_path):
    rows = sequences(rng, 1500, letters=5, lengths=(3, 7))
    states = bound(rng, rows, since_a_separator)
    assert summarised(discover.audit, rows, states).network.leftover.is_incomplete

    found = summarised(discover.audit, rows, states, out=tmp_path, learn_roles=True)
    assert (found.group.roles, found.group.tied) == ("best", ["learned roles"])
    assert not found.network.leftover.is_incomplete
    results = found.results
    assert verdicts(results)["learned-roles"] == "supported"
    assert '<span class="role"' in (tmp_path / "index.html").read_text(encoding="utf-8")
    assert discover.load(tmp_path / "audit-tpr.safetensors").r2(rows, states) > 0.95
    titles = {exhibit["title"].split(":")[0] for exhibit in exhibits(results)}
    assert {f"What is left, by {kind}" for kind in ("role", "filler", "length")} <= titles


@pytest.mark.slow
def test_the_audit_learns_nothing_from_a_bag(rng):
    rows = sequences(rng, 800)
    states = bound(rng, rows, lambda row: [0] * len(row))
    found = summarised(discover.audit, rows, states, learn_roles=True)
    supported = [name for name, is_ in verdicts(found.results).items() if is_ == "supported"]
    assert supported == ["symbols-matter"]
    assert not found.network.leftover.is_incomplete


@pytest.mark.slow
def test_the_manuals_hypothesis_wins_and_so_does_its_rival_on_other_states(rng):
    names = run(python_blocks("docs/roles.md")[0])
    assert names["found"].scheme == "grammar"
    rows, roles = names["sentences"], {"position": "ltr", "grammar": names["grammar"]}
    vectors = {pair: rng.normal(size=32) for row in rows for pair in enumerate(row)}
    by_position = np.array([sum(map(vectors.get, enumerate(row))) for row in rows])
    for states, winner in ((names["states"], "grammar"), (by_position, "position")):
        found = summarised(discover.audit, rows, states, roles=roles, claims=["rival-roles"])
        assert found.group.contest.winner == winner


def test_rows_that_cannot_tell_two_hypotheses_apart(rng):
    rows = sequences(rng, 600, letters=12, lengths=(3, 3))
    roles = {"position": "ltr", "grammar": lambda row: ["agent", "verb", "patient"]}
    found = summarised(discover.audit, rows, bound(rng, rows, roles["grammar"]), roles=roles)
    results, contest = found.results, found.group.contest
    assert verdicts(results)["rival-roles"] == "void"
    assert (contest.winner, contest.adding, contest.all_refuted) == ("", [], False)
    advice = next(e for e in exhibits(results) if e["title"].startswith("Rows that would tell"))
    assert "another role under grammar than its usual 'agent'" in advice["rows"][1]["Add"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"roles": {"mine": lambda row: [0]}}, r"roles\['mine'\]: roles gave 1"),
        ({"roles": {"mine": 3}}, "must be a function"),
        ({"claims": ["roles"]}, "among symbols-matter"),
        ({"schemes": ["bow"]}, "a scheme with roles"),
        ({"schemes": "ltr"}, "list of names"),
    ],
)
def test_bad_options_are_named(rng, options, cause):
    with pytest.raises(ValueError, match=cause):
        discover.audit(sequences(rng, 99, lengths=(2, 4)), rng.normal(size=(99, 2)), **options)


def test_on_the_command_line(rng, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = sequences(rng, 600, letters=4, lengths=(3, 7))
    states = bound(rng, rows, repeats)
    write_vectors(tmp_path / "states.tsv", rows, states)
    lines = ["sequence,copies,order,state"]
    for row, state in zip(rows, states, strict=True):
        parts = row, repeats(row), sorted_place(row), state
        lines.append(",".join(" ".join(map(str, part)) for part in parts))
    (tmp_path / "table.csv").write_text("\n".join(lines))
    for column, name in enumerate(["copies", "order"], start=1):
        (tmp_path / f"{name}.roles").write_text(
            "\n".join(line.split(",")[column] for line in lines[1:])
        )

    options = "--schemes ltr --claims rival-roles"
    files, columns = (
        "states.tsv --roles copies.roles --roles order.roles",
        "table.csv --role-columns copies,order",
    )
    for out, given in {"a": files, "b": columns}.items():
        found = summarised(main, f"audit {given} {options} --out {out}".split())
        results = json.loads((tmp_path / out / "verdicts.json").read_bytes())
        assert list(verdicts(results)) == ["rival-roles"]
        assert found.group.contest.winner == "copies"
    assert main(["report", "a", "b", "--out", "both"]) == 0
    assert "table.csv (SHA-256" in (tmp_path / "both/index.html").read_text(encoding="utf-8")

    assert main(["fit", "states.tsv", "--roles", "learn", "--save", "tpr"]) == 0
    assert (
        discover.load("tpr").r2([list(map(str, row)) for row in rows], states, unseen="skip") > 0.95
    )
    assert main(["fit", "states.tsv", "--save", "table.csv"]) == 2
