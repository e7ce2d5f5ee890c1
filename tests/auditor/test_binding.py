"""The claim `binding` and the parts of a state, on binders and on impostors that are built here."""

import json

import numpy as np
import pytest

import discover
from discover.auditor.analyses.geometry import Grid, agreement
from discover.auditor.analyses.new_words import dimensions
from discover.cli import main
from discover.tpr.counts import count_pairs
from tests.helpers.audits import answers, summarised, verdicts
from tests.helpers.files import TPDN, needs_tpdn
from tests.helpers.synthetic import states_of, write_vectors

WIDTH = 128


def fading(places):
    return 0.7 ** np.arange(places)[:, None, None]


# From a vector for each word, the number of places and a source of noise, to (places, words, width)
BINDERS = {
    "signs": lambda e, n, normal: np.sign(normal(n, 1, WIDTH)) * e,
    "shifts": lambda e, n, normal: np.array([np.roll(e, place, 1) for place in range(n)]),
    "convolution": lambda e, n, normal: np.fft.irfft(
        np.fft.rfft(e) * np.fft.rfft(normal(n, 1, WIDTH))
    ),
}
IMPOSTORS = {
    "table": lambda e, n, normal: normal(n, *e.shape),
    "smooth table": lambda e, n, normal: normal(n, *e.shape).cumsum(0),
    "bag with a smooth table": lambda e, n, normal: (
        4 * fading(n) * e + normal(n, *e.shape).cumsum(0)
    ),
    "loud words": lambda e, n, normal: normal(n, *e.shape) * np.exp(normal(len(e), 1) / 2),
    "nonlinear weighted bag": lambda e, n, normal: fading(n) * np.abs(e),
}
KINDS = BINDERS | IMPOSTORS


def planted(kind, rng, words=26, places=6, dim=WIDTH, rows=None):
    """Return rows, their states with a tenth of noise, and the word vectors."""

    def normal(*shape):
        return rng.normal(size=shape)

    vectors = normal(words, dim)
    spread = vectors if dim == WIDTH else vectors @ normal(dim, WIDTH) / dim**0.5
    rows = rng.integers(words, size=(1200, places)) if rows is None else rows
    states = states_of(KINDS[kind](spread, places, normal), rows)
    return rows, states + states.std(0).mean() / 3 * normal(*states.shape), dict(enumerate(vectors))


def binding(rows, states, fillers=None, **options):
    found = discover.audit(
        rows, states, roles="ltr", claims=["binding"], fillers=fillers, **options
    )
    return found, found["claims"][0]["cells"][0]


@pytest.mark.parametrize("kind", KINDS)
def test_without_vectors_geometry_tells_full_rank_binding_from_its_impostors(rng, kind):
    found, case = binding(*planted(kind, rng, dim=WIDTH if kind in BINDERS else 8)[:2])
    assert case["verdict"] == ("supported" if kind in BINDERS else "refuted")
    assert found.binding == (None if kind in BINDERS else pytest.approx(0, abs=0.02))
    if kind in BINDERS:
        assert (case["unit"], sorted(case["seeds"])) == ("word", list(range(26)))
        assert [(one["passes"], one["admitted"]) for one in case["impostors"]] == [
            (False, False)
        ] * 4


@pytest.mark.parametrize("kind", KINDS)
def test_with_vectors_new_words_tell_them_apart(rng, kind):
    found, case = binding(*planted(kind, rng, words=80, places=4, dim=8))
    assert case["verdict"] == ("supported" if kind in BINDERS else "refuted")
    assert found.binding == pytest.approx(
        float(kind in BINDERS), abs=0.1 if kind in BINDERS else 0.02
    )
    assert list(found.parts) == ["words", "weights", "binding", "table", "rest"]
    assert sum(found.parts.values()) == pytest.approx(1)
    assert found.parts["rest"] == pytest.approx(0.13, abs=0.05)
    (stored,) = found["parts"]
    assert all(
        low <= found.parts[name] <= high for name, (low, high) in stored["intervals"].items()
    )


def test_the_parts_are_those_that_were_planted(rng):
    rows, vectors = rng.integers(200, size=(8000, 4)), rng.normal(size=(200, 8))
    # The roles' patterns are orthogonal, so each part has the variance that it is given.
    signs = np.array([[1, 1, 1, 1], [1, -1, 1, -1], [1, 1, -1, -1], [1, -1, -1, 1]])[
        ..., None, None
    ]
    maps = vectors @ np.linalg.qr(rng.normal(size=(32, 32)))[0].reshape(4, 8, 32) * 2
    pairs = (0.3**0.5 * signs[0] + 0.1**0.5 * signs[1]) * maps[0] + 0.25**0.5 * signs[2] * maps[1]
    states = states_of(pairs + 0.2**0.5 * rng.normal(size=pairs.shape), rows) / 2
    states += 0.15**0.5 * rng.normal(size=states.shape)
    found, _ = binding(rows, states, dict(enumerate(vectors)))
    wanted = {"words": 0.3, "weights": 0.1, "binding": 0.25, "table": 0.2, "rest": 0.15}
    assert found.parts == pytest.approx(wanted, abs=0.05)


def test_many_words_give_a_size_without_vectors(rng):
    found, case = binding(*planted("signs", rng, words=60, places=4, dim=8)[:2])
    assert (case["verdict"], case["unit"], found.binding > 0.8) == ("supported", "word", True)


def test_vectors_with_too_many_dimensions_leave_it_to_geometry(rng):
    _, case = binding(*planted("signs", rng))
    assert (case["verdict"], case["unit"]) == ("supported", "word")


def test_a_map_for_each_role_gains_nothing_by_roles_that_have_different_words(rng):
    usual = 4 * rng.integers(50, size=(3000, 4)) + np.arange(4)
    rows = np.where(rng.random(usual.shape) < 0.8, usual, rng.integers(200, size=usual.shape))
    vectors = rng.normal(size=(200, 8))
    own = np.einsum("wi,wid->wd", vectors, rng.normal(size=(4, 8, 32))[np.arange(200) % 4]) / 3
    # The table gets it past the first hurdle, which a plain bag does not clear.
    states = states_of(own + rng.normal(size=(4, 200, 32)) / 2, rows)
    fillers = dict(enumerate(vectors))
    bag, tpr = (discover.fit(rows, states, roles, fillers=fillers) for roles in ("bow", "ltr"))
    assert tpr.r2(rows, states) > bag.r2(rows, states) + 0.2
    _, case = binding(rows, states, fillers)
    assert (case["verdict"], case["unit"]) == ("refuted", "word block")


def test_other_vectors_than_the_networks_refute_nothing(rng):
    rows, states, _ = planted("signs", rng, words=80, places=4, dim=8)
    found, case = binding(rows, states, dict(enumerate(rng.normal(size=(80, 8)))))
    assert (case["verdict"], found.binding) == ("void", None)
    assert "must be the network's own" in case["reason"]


@pytest.mark.parametrize(
    ("words", "places", "is_one_hot", "reason"),
    [(6, 4, False, "only 6 occur"), (26, 2, False, "even the ideal"), (12, 4, True, "one-hot")],
)
def test_where_binding_leaves_no_mark_nothing_is_refuted(rng, words, places, is_one_hot, reason):
    rows, states, _ = planted("signs", rng, words, places)
    _, case = binding(rows, np.eye(words)[rows].reshape(len(rows), -1) if is_one_hot else states)
    assert case["verdict"] == "void"
    assert reason in case["reason"]


def test_roles_that_read_different_features_are_not_refuted(rng):
    rows, vectors = rng.integers(100, size=(2000, 4)), rng.normal(size=(100, 4, 3))
    states = vectors[rows, range(4)].reshape(-1, 12) @ rng.normal(size=(12, 64))
    found, case = binding(rows, states)
    assert (case["verdict"], found.binding, found.parts["binding"]) == ("void", None, 0)
    assert sum(found.parts.values()) == pytest.approx(1)
    _, case = binding(rows, states, dict(enumerate(vectors.reshape(-1, 12))))
    assert case["verdict"] == "supported"


@pytest.mark.parametrize("has_vectors", [False, True])
@pytest.mark.parametrize(
    "token", [lambda word: word.clip(20), lambda word: word // 2], ids=["unknown", "uncased"]
)
def test_words_that_are_one_token_do_not_make_a_table_bind(rng, token, has_vectors):
    rows = rng.integers(100, size=(2000, 4))
    _, states, vectors = planted("table", rng, 100, 4, 12, token(rows))
    fillers = {word: vectors[token(word)] for word in np.arange(100)} if has_vectors else None
    assert binding(rows, states, fillers)[1]["verdict"] == "refuted"


def test_a_bag_with_a_table_in_each_roles_own_dimensions_does_not_bind(rng):
    rows, bag = (
        rng.integers(70, size=(2000, 4)),
        rng.normal(size=(70, 10)) @ rng.normal(size=(10, 160)),
    )
    pairs = bag + rng.normal(size=(4, 70, 10)) @ rng.normal(size=(4, 10, 160))
    grid = Grid.of(count_pairs(rows, "left-to-right"))
    assert np.median(agreement(grid, grid.table(states_of(pairs, rows)[grid.rows]))) < 0.03


def test_two_roles_without_noise_can_be_supported(rng):
    rows = rng.integers(30, size=(3000, 2))
    states = states_of(rng.normal(size=(30, 8)) @ rng.normal(size=(2, 8, 64)), rows)
    assert binding(rows, states)[1]["verdict"] == "supported"


def test_the_trained_vectors_give_training_no_credit(rng):
    rows, states, fillers = planted("shifts", rng, words=200, places=4, dim=8)
    before = planted("shifts", rng, 200, 4, 8, rows)[1]
    options = {"roles": "ltr", "untrained": before, "claims": ["training-adds"]}
    (case,) = discover.audit(rows, states, fillers=fillers, **options)["claims"][0]["cells"]
    assert case["effect"] == pytest.approx(0, abs=0.05)


def test_words_that_come_together_are_not_thereby_alike(rng):
    topics = rng.integers(5, size=(3000, 1))
    rows = 5 * rng.integers(60, size=(3000, 6)) + topics
    grid = Grid.of(count_pairs(rows, "left-to-right"))
    states = states_of(rng.normal(size=(6, 300, 512)), rows)
    assert np.median(agreement(grid, grid.table(states[grid.rows]))) < 0.02


@pytest.mark.parametrize("dim", [4, 64, 1024])
def test_dimensions_are_counted_from_fewer_words_than_there_are(rng, dim):
    assert dimensions(rng.normal(size=(60, dim)) + 5) == pytest.approx(dim, rel=0.15)


@pytest.mark.parametrize(
    ("kind", "wanted"), [("slots", "supported"), ("table", "refuted"), ("other vectors", "void")]
)
def test_a_decoder_is_scored_on_new_words(rng, kind, wanted):
    vectors = rng.normal(size=(60, 8))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    slots = np.broadcast_to(vectors, (3, 60, 8))
    slots = slots if kind != "table" else np.array([rng.permutation(vectors) for _ in range(3)])
    rows = rng.integers(60, size=(1500, 3))
    found = discover.audit(
        rows,
        slots[range(3), rows].reshape(-1, 24),
        decode=lambda states: np.einsum("npd,pwd->npw", states.reshape(-1, 3, 8), slots).argmax(2),
        target=list,
        roles="ltr",
        fillers=dict(enumerate(vectors[::-1] if kind == "other vectors" else vectors)),
        claims=["answers-on-new-words", "substitution"],
    )
    assert verdicts(found) == {"substitution": "supported", "answers-on-new-words": wanted}


@pytest.mark.parametrize(
    ("weights", "wanted"),
    [([1, -1, 0.5, -0.5], False), ([0, 0, 1, 0], False), (None, True)],
    ids=["a weighted bag", "one word", "faint slots"],
)
def test_binding_is_used_only_if_the_decoder_reads_more_than_a_bag(rng, weights, wanted):
    vectors, rows = rng.normal(size=(60, 8)), rng.integers(60, size=(1500, 4))
    bag = np.einsum("r,nrd->nd", weights or [20] * 4, vectors[rows])

    def decode(states):
        slots = states[:, 8:].reshape(-1, 4, 1, 8)
        return states[:, :8].argmax(1) if weights else np.square(slots - vectors).sum(3).argmin(2)

    found = discover.audit(
        rows,
        np.hstack([bag, vectors[rows].reshape(-1, 32)]),
        decode=decode,
        roles="ltr",
        fillers=dict(enumerate(vectors)),
        claims=["answers-on-new-words"],
    )
    assert verdicts(found) == {"answers-on-new-words": "supported" if wanted else "refuted"}


@pytest.mark.slow
def test_with_vectors_no_row_is_dropped_and_a_richer_fit_is_no_worse(rng, tmp_path):
    chances = 1 / np.arange(1, 2001)
    rows = rng.choice(2000, (1500, 6), p=chances / chances.sum())
    rows, states, fillers = planted("shifts", rng, 2000, dim=16, rows=rows)
    found = summarised(discover.audit, rows, states, out=tmp_path, roles="ltr", fillers=fillers)
    assert found.network.unknown_rows == 0
    assert found.group.r2["bag"] <= found.group.r2["weighted bag"] < [0.8] < found.group.r2["tpr"]
    unused = [sorted(set(fillers) - set(rows.ravel()))[:6]]
    saved = discover.load(tmp_path / "audit-tpr.safetensors")
    np.testing.assert_allclose(saved.encode(unused), found.results.tpr.encode(unused))
    assert saved.r2(rows, states) > 0.85
    with pytest.raises(ValueError, match="row 0 has the symbol 'new', which fillers lacks"):
        discover.audit([["new", 1], *rows[1:]], states, fillers=fillers)


@pytest.mark.slow
def test_the_page_has_a_bar_for_the_network_and_one_for_the_untrained(rng, tmp_path):
    rows, states, fillers = planted("signs", rng, words=80, places=4, dim=8)
    before = planted("nonlinear weighted bag", rng, 80, 4, 8, rows)[1]
    found, _ = binding(rows, states, fillers, untrained=before, out=tmp_path)
    trained, untrained = (one["shares"] for one in found["parts"])
    assert trained == found.parts
    assert untrained["words"] + untrained["weights"] > 0.8
    drawn = (tmp_path / "figures/what-the-states-are-made-of.svg").read_text("utf-8")
    assert all(
        f">{100 * share:.0f}%" in drawn for share in (trained["binding"], untrained["words"])
    )
    assert f"{100 * trained['binding']:.0f}%" in answers(found)["Is it binding?"]


@pytest.mark.slow
def test_five_networks_are_the_replicates_each_with_its_own_vectors(rng, tmp_path):
    command = ["audit", "--schemes=ltr", "--claims=binding", f"--out={tmp_path / 'out'}"]
    for seed in range(5):
        rows, states, fillers = planted("shifts", rng, words=40, places=3, dim=4)
        vectors = write_vectors(tmp_path / f"e{seed}", [[w] for w in fillers], fillers.values())
        command[1:1] = [str(write_vectors(tmp_path / f"s{seed}", rows, states))]
        command.insert(seed + 2, f"--fillers={vectors}")
    assert main(command) == 0
    found = json.loads((tmp_path / "out/verdicts.json").read_bytes())
    (case,), (parts,) = found["claims"][0]["cells"], found["parts"]
    assert (case["verdict"], len(case["a"]), parts["binding"] > 0.8) == ("supported", 5, True)


@needs_tpdn
@pytest.mark.slow
def test_the_published_network_binds(tmp_path):
    assert main(["audit", str(TPDN / "example"), "--claims=binding", f"--out={tmp_path}"]) == 0
    assert verdicts(json.loads((tmp_path / "verdicts.json").read_bytes()))["binding"] == "supported"
