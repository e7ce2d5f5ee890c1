"""An audit answers its reader's questions in order, and tells not knowing from finding nothing."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import discover
from discover.auditor import claims
from discover.auditor.analyses.scores import r2
from discover.auditor.claim import claim
from discover.auditor.summary import RolesFinding, contest_of
from discover.cli import main
from discover.report.audit_answers import with_answers
from discover.stats.evidence import judge
from discover.stats.results import Run, build_results
from tests.helpers import synthetic
from tests.helpers.audits import answers, percentages, summarised, verdicts
from tests.helpers.files import python_blocks
from tests.helpers.synthetic import sequences, states_of, write_vectors

QUESTIONS = ["", "Which roles?", "How well do they fit?", "Is it binding?", "Where?"]
QUESTIONS += ["Does the model use it?", "What is left open?", "What does this cover?"]


def stored(folder):
    return json.loads(Path(folder, "verdicts.json").read_bytes())


@pytest.fixture
def from_the_start(rng):
    rows = sequences(rng, 600, lengths=(2, 5))
    return rows, states_of(synthetic.tpr_table(rng), rows) + 0.3 * rng.normal(size=(600, 24))


def test_the_questions_come_in_order_and_have_one_r2(from_the_start):
    found = discover.audit(*from_the_start)
    said = answers(found)
    assert list(said) == QUESTIONS
    assert f"{found.r2:.3f}" in said["How well do they fit?"]
    (binding,) = next(answer for answer in found["answers"] if "binding" in answer["question"])[
        "remarks"
    ]
    assert f"{np.median(found['claims'][2]['cells'][0]['a']):.3f}" in binding["text"]
    assert found["scope"].count("R²") == 1
    named = [remark["claim"] for answer in found["answers"] for remark in answer["remarks"]]
    assert set(filter(None, named)) == set(verdicts(found))


def test_the_answer_has_one_of_the_rows_and_says_that_they_bind(from_the_start):
    rows, states = from_the_start
    said = answers(discover.audit(rows, states, claims=["binding"]))[""]
    assert f"“{' '.join(map(str, rows[0]))}”" in said
    assert "These states bind" in said


@pytest.mark.slow
@given(st.integers(0, 10**6), st.floats(0.1, 1), st.booleans())
@settings(max_examples=6, deadline=None)
def test_each_number_of_the_answer_is_the_one_in_its_data(seed, noise, binds):
    rng = np.random.default_rng(seed)
    rows, vectors = sequences(rng, 500, letters=40, lengths=(3, 3)), rng.normal(size=(40, 4))
    table = vectors @ rng.normal(size=(3, 4, 24)) if binds else 2 * rng.normal(size=(3, 40, 24))
    clean = states_of(table, rows)

    def decode(states):
        return [rows[np.square(clean - state).sum(1).argmin()] for state in states]

    states = clean + noise * rng.normal(size=clean.shape)
    options = {"fillers": dict(enumerate(vectors)), "claims": ["binding", "substitution"]}
    found = discover.audit(rows, states, decode, schemes=["ltr"], **options)
    _, binding, use = (remark["text"] for remark in found["answers"][0]["remarks"])
    bound, decoded = (claim["cells"][0] for claim in found["claims"])
    bar = bound["bar"] + bound["margin"]
    assert percentages(binding) == pytest.approx([np.median(bound["a"]), bar], abs=0.006)
    assert ("absent" in binding) != binds
    assert percentages(use) == pytest.approx([np.median(decoded[arm]) for arm in "ab"], abs=0.006)


def test_where_it_cannot_tell_the_cause_comes_first_and_then_what_to_do(from_the_start):
    rows, states = from_the_start
    found = summarised(discover.audit, rows[:100], states[:100], claims=["binding"])
    cause, counts, advice = answers(found.results)[""].split(". ")[:3]
    assert re.fullmatch("Cannot tell .* too few rows", cause)
    assert re.findall(r"\d+", counts) == ["30", str(found.network.scored_rows)]
    assert advice.startswith("To decide it, give more sequences")


def test_where_the_symbols_are_too_rare_it_says_how_rare():
    rng = np.random.default_rng(5)
    vectors, maps = rng.normal(size=(400, 6)), rng.normal(size=(3, 6, 24))
    rows = rng.integers(400, size=(320, 3))
    states = np.einsum("nrf,rfd->nd", vectors[rows], maps) + rng.normal(size=(320, 24))
    found = summarised(discover.audit, rows, states, claims=["binding"])
    cause, counts = answers(found.results)[""].split(". ")[:2]
    assert cause.startswith("Cannot tell")
    symbols = len(np.unique(rows))
    assert re.findall(r"[\d.]+", counts) == [str(symbols), f"{rows.size / symbols:.1f}"]


def test_a_miss_under_the_wrong_roles_names_better_ones(rng):
    vectors, rows = rng.normal(size=(60, 8)), rng.integers(60, size=(2000, 4))
    found = summarised(
        discover.audit,
        rows,
        vectors[rows].reshape(-1, 32),
        roles=lambda row: list(np.roll(range(4), row[0] % 4)),
        fillers=dict(enumerate(vectors)),
        claims=["binding"],
    )
    assert found.group.binding.verdict == "refuted"
    assert "Other roles fit better, and may be bound: left-to-right" in answers(found.results)[""]


@pytest.mark.parametrize("loudness", [0, 300])
def test_shares_of_evened_states_are_called_so(from_the_start, rng, loudness):
    rows, states = from_the_start
    states = np.c_[loudness * rng.normal(size=len(rows)), states]
    found = summarised(discover.audit, rows, states, claims=["binding"])
    assert ("scaled down" in answers(found.results)[""]) == bool(loudness)


@pytest.mark.slow
def test_networks_that_differ_are_counted(rng, tmp_path):
    rows, files = rng.integers(30, size=(500, 3)), []
    for number in range(5):
        maps = rng.normal(size=(3, 6, 16))[[0, 1, 2] if number < 3 else [0, 0, 0]]
        states = np.einsum("nrf,rfd->nd", rng.normal(size=(30, 6))[rows], maps)
        states += rng.normal(size=states.shape)
        files.append(str(write_vectors(tmp_path / f"{number}.tsv", rows, states)))
    main(["audit", *files, "--claims", "binding", "--out", str(tmp_path / "out")])
    cause = stored(tmp_path / "out")["answers"][0]["remarks"][0]["text"]
    assert "the networks differ: 3 of 5 clear the bar" in cause
    assert "more sequences" not in cause


def test_what_was_not_tried_is_named(from_the_start):
    found = summarised(discover.audit, *from_the_start, schemes=["rtl"], claims=["roles-matter"])
    assert found.group.roles != "best"
    assert found.audit.unasked == ["left-to-right", "bidirectional", "wickel", "tree"]
    assert found.audit.meanings.keys() == {"right-to-left", *found.audit.unasked}
    assert found.group.binding is None


def test_roles_are_not_called_the_best_by_a_claim_that_did_not_run(from_the_start):
    found = summarised(discover.audit, *from_the_start, claims=["symbols-matter"])
    assert found.group.roles == "not tested"


@pytest.mark.slow
def test_too_few_rows_are_no_finding_and_get_no_figure_that_may_not_hold(from_the_start):
    rows, states = from_the_start
    found = summarised(discover.audit, rows[:100], states[:100])
    assert found.group.roles == "too few rows"
    (cause,) = found.audit.open_causes
    assert not re.search(r"\d", cause.case.reason.partition("To decide it")[2] or "0")
    assert (found.results.parts, found.results.binding) == (None, None)


@pytest.mark.parametrize("is_noise", [False, True])
def test_learning_roles_does_not_hide_that_there_are_none(rng, is_noise):
    rows = sequences(rng, 600, lengths=(2, 5))
    states = rng.normal(size=(600, 24)) + 3 * states_of(synthetic.bag_table(rng), rows) * (
        not is_noise
    )
    found = discover.audit(rows, states, learn_roles=True, claims=["roles-matter"])
    assert verdicts(found)["roles-matter"] == "refuted"


def test_a_near_tie_has_no_winner():
    def case(roles, against, shares):
        evidence = discover.Evidence(range(10))
        evidence.greater(shares, 0.0, 0.05)
        return judge(evidence, {"roles": roles, "against": against})

    there = case("position", "grammar", [0.063, 0.064] * 5)
    for back, wins in (([0.062] * 7 + [0.049] * 3, False), ([0.001, 0.002] * 5, True)):
        contest = contest_of([there, case("grammar", "position", back)])
        assert (contest.winner == "position") == wins


def test_an_ideal_share_is_at_most_one(rng):
    rows = sequences(rng, 1200, letters=5, lengths=(3, 6))
    table = rng.normal(size=(6, 5, 24))
    states = np.array([table[[*row[1:], 5], row].sum(0) for row in rows])
    found = discover.audit(rows, states, schemes=["wickel"], claims=["roles-matter"])
    (cell,) = found["claims"][0]["cells"]
    assert max(cell["b"]) > 0.1
    assert max(cell["ideal"]) <= 1
    assert cell["verdict"] == "supported"


@pytest.mark.slow
def test_two_files_have_their_own_numbers_and_two_audits_their_own_schemes(
    rng, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    rows, table = sequences(rng, 400, lengths=(2, 5)), synthetic.pair_table(rng)
    write_vectors(tmp_path / "ahead", rows, states_of(table, rows))
    write_vectors(tmp_path / "back", rows, states_of(table, [row[::-1] for row in rows]))
    write_vectors(tmp_path / "noise", rows, rng.normal(size=(400, 24)))
    for files, out in (("ahead", "a"), ("back", "b"), ("ahead noise", "two")):
        found = summarised(main, f"audit {files} --claims roles-matter --out {out}".split())
    ahead, noise = found.audit.groups
    assert (ahead.tested, noise.roles) == (["left-to-right"], "none beats a bag")
    assert ahead.r2["tpr"] + noise.r2["tpr"] == pytest.approx([1, 0], abs=0.05)

    assert main(["report", "a", "b", "--out", "both"]) == 0
    for name in ("index.html", "summary.md"):
        text = Path("both", name).read_text("utf-8")
        assert "a tested the roles “left-to-right”; b tested the roles “right-to-left”" in text


@pytest.mark.slow
def test_the_inputs_on_the_page_are_those_that_were_used(from_the_start, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows, states = from_the_start
    write_vectors(tmp_path / "net.data_from_test", rows, states)
    write_vectors(tmp_path / "before", rows, states[::-1])
    labels = "\n".join(" ".join(map(str, range(len(row)))) for row in rows)
    for part in ("dev", "test"):
        Path(f"mine.data_from_{part}.roles").write_text(labels)
    command = "audit net.data_from_test --roles mine.data_from_dev.roles --untrained before"
    assert main(f"{command} --claims roles-matter --out out".split()) == 0
    found = stored("out")
    assert found["provenance"]["Roles"].startswith("mine.data_from_test.roles (SHA-256")
    assert found["provenance"]["Untrained"].startswith("before (SHA-256")
    assert len(found["parts"]) == 2
    assert "Did training add it?" in answers(found)


@pytest.mark.slow
def test_the_one_short_file_among_five_is_named(rng, tmp_path):
    for name, count in {"a": 300, "b": 300, "c": 300, "d": 300, "small": 50}.items():
        rows = sequences(rng, count, lengths=(3, 5))
        write_vectors(tmp_path / name, rows, states_of(synthetic.pair_table(rng), rows))
    files = list(map(str, sorted(tmp_path.iterdir())))
    found = summarised(main, ["audit", *files, "--claims=roles-matter", f"--out={tmp_path}/out"])
    (cause,) = found.audit.open_causes
    assert found.group.roles == "too few rows"
    assert [control.per_seed for control in cause.case.controls] == [[True] * 4 + [False]]
    assert "✗ Failed, on network small" in (tmp_path / "out/index.html").read_text("utf-8")


def test_more_rows_are_no_advice_for_a_decoder_that_cannot_show_anything(from_the_start):
    options = {"decode": lambda states: [0] * len(states), "claims": ["substitution", "surgery"]}
    wrong = answers(discover.audit(*from_the_start, target=tuple, **options))["What is left open?"]
    assert "(it gets 0.000)" in wrong
    assert "more sequences" not in wrong
    blind = answers(discover.audit(*from_the_start, target=lambda row: 0, **options))
    assert "no edit changes the right output" in blind["What is left open?"]


@pytest.mark.slow
def test_each_finding_about_the_roles_has_its_own_words(from_the_start):
    found = summarised(discover.audit, *from_the_start, claims=["roles-matter"])
    results, said = build_results(Run(seeds=[]), []), set()
    for finding in get_args(RolesFinding):
        audit = replace(found.audit, groups=[replace(found.group, roles=finding)])
        said.add(with_answers(results, audit=audit, model=None).answers[1].remarks[0].text)
    assert len(said) == len(get_args(RolesFinding))


def test_a_claim_takes_one_file(from_the_start, tmp_path, monkeypatch):
    """The file is the manual's own example."""
    (tmp_path / "mine.py").write_text(python_blocks("docs/architecture.md")[0], encoding="utf-8")
    monkeypatch.setattr(claims, "__path__", [*claims.__path__, str(tmp_path)])
    found = discover.audit(*from_the_start, claims=["beats-a-bag"])
    assert verdicts(found) == {"beats-a-bag": "supported"}
    fit = next(one for one in found["answers"] if one["question"] == "How well do they fit?")
    assert fit["remarks"][-1]["claim"] == "beats-a-bag"


@pytest.mark.slow
def audit_with(monkeypatch, rows_and_states, *own):
    monkeypatch.setattr("discover.auditor.audit.every_claim", lambda: list(own))
    return discover.audit(*rows_and_states)["claims"]


@pytest.mark.parametrize(("rows", "verdict"), [(600, "supported"), (70, "void")])
def test_any_claim_is_void_on_too_few_rows(from_the_start, monkeypatch, rows, verdict):
    @claim("mine", "It fits", topic="the fit", order=1)
    def fits(data, evidence):
        evidence.greater(data.each(lambda one: r2(one.holdout, one.tpr)), -100)

    (found,) = audit_with(monkeypatch, [part[:rows] for part in from_the_start], fits)
    assert (found["verdict"], found["cells"][0]["params"]) == (verdict, {})


def test_a_claim_may_fail_its_own_control_or_have_no_cases(from_the_start, monkeypatch):
    def test(data, evidence):
        evidence.require(False, "lengths must vary")

    void = claim("void", "It fits", topic="the fit", order=1)(test)
    empty = claim("empty", "It fits", topic="the fit", order=2, cases=lambda data: [])(test)
    (found,) = audit_with(monkeypatch, from_the_start, void, empty)
    assert (found["id"], found["cells"][0]["reason"]) == ("void", "lengths must vary")
    with pytest.raises(ValueError, match="the id 'void'"):
        audit_with(monkeypatch, from_the_start, void, void)
    with pytest.raises(ValueError, match="topic must be"):
        claim("typo", "It fits", topic="fit", order=1)


def test_the_answers_are_rebuilt_from_the_json_alone(from_the_start, tmp_path):
    discover.audit(*from_the_start, out=tmp_path / "a", claims=["roles-matter"])
    assert main(["report", str(tmp_path / "a"), "--out", str(tmp_path / "b")]) == 0
    for name in ("index.html", "summary.md", "verdicts.json"):
        assert (tmp_path / "b" / name).read_bytes() == (tmp_path / "a" / name).read_bytes()
