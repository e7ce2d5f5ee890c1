"""The audit on planted states that could mislead it."""

import json

import numpy as np
import pytest

import discover
from benchmarks import gallery
from discover.cli import main
from tests import planted
from tests.planted import on_a_template, sequences, states_of, write_vectors


def verdicts(results):
    return {claim["id"]: claim["verdict"] for claim in results["claims"]}


def first_sentence(results):
    return results["scope"].split(". ")[0]


def exhibits(results):
    return [e for claim in results["claims"] for cell in claim["cells"] for e in cell["exhibits"]]


def test_roles_that_share_a_large_part_still_matter(rng):
    rows = sequences(rng, 800, lengths=(4, 4))
    table = planted.bag_table(rng) + 0.1 * planted.tpr_table(rng)
    assert discover.fit(rows, states_of(table, rows), "bow").r2(rows, states_of(table, rows)) > 0.98
    assert verdicts(discover.audit(rows, states_of(table, rows)))["roles-matter"] == "supported"


def with_huge_values(states, rows, rng):
    states[rng.integers(len(states), size=9), rng.integers(states.shape[1], size=9)] = 1e4
    return states


def with_the_length(states, rows, rng):
    return np.column_stack([states, [100 * len(row) for row in rows]])


def with_a_loud_direction(states, rows, rng):
    return states + 100 * np.outer(rng.normal(size=len(states)), rng.normal(size=states.shape[1]))


@pytest.mark.parametrize(
    ("spoil", "note"),
    [
        (with_huge_values, "left out for huge values, far outside all the rest: 9"),
        (with_the_length, "role, gets 0.998"),
        (with_a_loud_direction, "loud directions drown what the symbols add"),
    ],
)
def test_no_few_numbers_decide(rng, spoil, note):
    rows = sequences(rng, 800, lengths=(2, 6))
    results = discover.audit(rows, spoil(states_of(planted.tpr_table(rng), rows), rows, rng))
    assert verdicts(results)["roles-matter"] == "supported"
    assert note in results["scope"]


def test_the_fillers_may_be_what_has_low_rank(rng):
    rows = sequences(rng, 1000, letters=20, lengths=(4, 4))
    table = planted.tpr_table(rng, roles=4, fillers=20, dims=(4, 5))
    results = discover.audit(rows, states_of(table, rows))
    assert set(verdicts(results).values()) == {"supported"}


@pytest.mark.parametrize("is_one_hot", [True, False])
def test_a_tpr_of_full_rank_cannot_be_told_from_a_table(rng, tmp_path, is_one_hot):
    rows = sequences(rng, 1000, lengths=(4, 4))
    table = np.eye(32).reshape(4, 8, 32) if is_one_hot else planted.pair_table(rng)
    found = discover.audit(rows, states_of(table, rows), out=tmp_path)
    assert list(verdicts(found).values()) == ["supported", "supported", "refuted", "refuted"]
    assert "A TPR of full rank would look the same" in (tmp_path / "summary.md").read_text("utf-8")


def test_low_rank_is_refuted_where_no_table_accounts_for_the_states(rng):
    rows = sequences(rng, 2000, lengths=(6, 6))
    states = states_of(planted.pair_table(rng), rows) + 3 * rng.normal(size=(2000, 24))
    assert verdicts(discover.audit(rows, states))["low-rank"] == "refuted"


def test_a_scheme_is_the_best_only_where_it_beats_the_rest(rng):
    rows = sequences(rng, 600, lengths=(2, 5))
    for states in (states_of(planted.bag_table(rng), rows), rng.normal(size=(600, 8))):
        results = discover.audit(rows, states)
        assert first_sentence(results).startswith("No role scheme")
        assert verdicts(results)["roles-matter"] == "refuted"
    rows = sequences(rng, 600, lengths=(6, 6))
    results = discover.audit(rows, states_of(planted.tpr_table(rng), rows))
    assert first_sentence(results).endswith("tie: left-to-right, right-to-left and bidirectional")


def test_networks_that_differ_are_counted(rng, tmp_path):
    rows, files = sequences(rng, 300, lengths=(2, 5)), []
    for number in range(5):
        read = [row[::-1] for row in rows] if number == 4 else rows
        states = states_of(planted.pair_table(rng, width=8), read) + rng.normal(size=(300, 8))
        files.append(str(write_vectors(tmp_path / f"seed{number}", rows, states)))
    assert main(["audit", *files, "--claims=roles-matter", "--out", str(tmp_path / "out")]) == 0
    scope = json.loads((tmp_path / "out/verdicts.json").read_bytes())["scope"]
    assert "left-to-right in 4 of 5 networks; right-to-left in 1 of 5" in scope


def test_wickel_roles_are_tried_or_named(rng):
    rows = sequences(rng, 2500, letters=24, lengths=(3, 6))
    contexts = rng.normal(size=(25, 25, 2)) @ rng.normal(size=(2, 24 * 16))
    table = contexts.reshape(25, 25, 24, 16)
    states = np.array([table[[24, *row[:-1]], [*row[1:], 24], row].sum(0) for row in rows])
    assert first_sentence(discover.audit(rows, states, claims=["roles-matter"])).endswith("wickel")
    rows = sequences(rng, 300, letters=200, lengths=(3, 6))
    scope = discover.audit(rows, rng.normal(size=(300, 4)))["scope"]
    assert "Not tried, as most of their roles in new rows were never seen: wickel" in scope


def test_rare_pairs_are_regularised(rng):
    chances = 1 / np.arange(1, 301)
    rows = [
        rng.choice(300, n, p=chances / chances.sum()).tolist() for n in rng.integers(3, 16, 600)
    ]
    results = discover.audit(rows, states_of(planted.tpr_table(rng, 15, 300, (4, 16), 64), rows))
    assert first_sentence(results).endswith("left-to-right")
    table = next(e for e in exhibits(results) if e["title"].startswith("Role schemes"))
    scores = {row["Scheme"]: row["R² on test rows"] for row in table["rows"]}
    assert scores["left-to-right"] > max(scores["bag-of-words"], 0) + 0.1


def queues(row):
    return [(symbol % 2, sum(s % 2 == symbol % 2 for s in row[:i])) for i, symbol in enumerate(row)]


def test_surgery_recomputes_roles_that_depend_on_content(rng):
    def encode(row):
        state = np.zeros((2, 4, 6))
        for (queue, place), symbol in zip(queues(row), row, strict=True):
            state[queue, place, symbol] = 1
        return state.ravel()

    rows = sequences(rng, 1200, letters=6, lengths=(4, 4))
    results = discover.audit(
        rows,
        np.array(list(map(encode, rows))),
        decode=lambda states: (states > 0.5).astype(int),
        target=lambda row: encode(row).astype(int),
        roles=queues,
    )
    assert np.median(results["claims"][-1]["cells"][0]["a"]) == 1


def test_what_a_fading_bag_explains_is_said(rng):
    rows = sequences(rng, 800, lengths=(2, 6))
    fading = planted.bag_table(rng) * 0.6 ** np.arange(6)[:, None, None]
    scope = discover.audit(rows, states_of(fading, rows))["scope"]
    assert "role, gets 1.000." in scope
    assert "Structure is no sign of learning" in scope


def test_training_adds_only_what_the_untrained_network_lacks(rng):
    rows = sequences(rng, 800, lengths=(2, 6))
    fading = states_of(planted.bag_table(rng) * 0.6 ** np.arange(6)[:, None, None], rows)
    bound = states_of(planted.tpr_table(rng), rows)
    results = discover.audit(rows, bound, untrained=fading)
    assert verdicts(results)["training-adds"] == "supported"
    assert "no sign of learning" not in results["scope"]
    assert (
        verdicts(discover.audit(rows, fading * 2, untrained=fading))["training-adds"] == "refuted"
    )
    with pytest.raises(ValueError, match=r"untrained: .* 799"):
        discover.audit(rows, bound, untrained=fading[1:])


def test_training_adds_no_roles_to_a_network_that_is_blind_to_order(rng):
    rows, vectors = sequences(rng, 1500, 5, (5, 5)), rng.normal(size=(5, 16))
    counts = np.array([np.bincount(row, minlength=5) for row in rows])
    found = discover.audit(rows, (counts > 0) @ vectors, untrained=counts @ vectors)
    assert verdicts(found)["training-adds"] == "refuted"


def test_pooling_on_a_template_has_no_order(rng):
    rows = on_a_template(rng, 1000)
    found = verdicts(discover.audit(rows, rng.normal(size=(32, 24))[rows].max(1)))
    assert list(found.values()) == ["supported", "refuted", "refuted", "refuted"]


@pytest.mark.parametrize("family", ["trained TPR", "bag", "TPR that the decoder ignores"])
def test_a_subject_of_the_gallery(family):
    draw, found = gallery.verdicts(family, 1000)
    assert draw.is_clear
    assert found == {claim: "supported" if draw.truth(claim) else "refuted" for claim in found}


@pytest.mark.parametrize(("size", "is_said"), [(0.0, False), (0.1, True)])
def test_a_small_effect_of_roles_is_given_with_its_size(rng, size, is_said):
    rows = rng.integers(8, size=(4000, 4))
    bag, pairs = rng.normal(size=(8, 16)), rng.normal(size=(4, 8, 16))
    states = (bag[rows] + size * pairs[range(4), rows]).sum(1) + rng.normal(size=(4000, 16))
    found = discover.audit(rows, states, roles="ltr", claims=["roles-matter"])
    assert found["claims"][0]["verdict"] == "refuted"
    lead = found["claims"][0]["cells"][0]["effect"]
    assert (f"effect is small: they explain {lead:.1%}" in found["scope"]) == is_said
