"""Files as other tools write them: each is read as the clean one, or refused with its cause."""

import json

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
import torch

import discover
from discover.cli import main
from discover.readers.sentences import read_sentences
from discover.readers.text import Reading
from discover.readers.vectors import read_vectors
from tests.helpers.synthetic import sequences

RNG = np.random.default_rng(1000)
ROWS = sequences(RNG, 40, lengths=(2, 5))
SYMBOLS = [tuple(map(str, row)) for row in ROWS]
SPACED = list(map(" ".join, SYMBOLS))
STATES = RNG.normal(size=(40, 12)).round(4)
LABELS = RNG.integers(5, size=40)


def wide(names=None, **columns):
    states = pd.DataFrame(STATES, columns=names or [f"d{i}" for i in range(12)])
    return pd.concat([pd.DataFrame({"sequence": SPACED} | columns), states], axis=1)


def packed(**columns):
    return pd.DataFrame({"sequence": SPACED, "state": list(STATES)} | columns)


LETTERS = list("abcdefghijkl")
FRAMES = {
    "a label": wide(label=LABELS),
    "a label as floats": wide(target=LABELS * 1.0),
    "a reward": wide(reward=STATES[:, 0] + 1),
    "a reward beside the vectors": packed(reward=STATES[:, 0] + 1),
    "tensors": wide(sequence=list(map(torch.tensor, ROWS))),
    "tensors on a device": wide(sequence=[f"tensor({row}, device='cuda:0')" for row in ROWS]),
    "lists of tensors": wide(sequence=[list(torch.tensor(row)) for row in ROWS]),
    "a batch of one": wide(sequence=[torch.tensor([row]) for row in ROWS]),
    "reprs of arrays": wide(sequence=[repr(np.array(row, "i2")) for row in ROWS]),
    "R's vectors": wide(sequence=[f"c({str(row)[1:-1]})" for row in ROWS]),
    "bare commas": wide(sequence=[str(row)[1:-1] for row in ROWS]),
    "arrays over several lines": packed(),
    "tensors as states": packed(
        state=[str(torch.tensor(row, requires_grad=True)) for row in STATES]
    ),
    "input ids beside the states": packed(input_ids=ROWS).rename(columns={"state": "output"}),
    "dimensions that pandas numbered, with gaps": wide(range(3, 39, 3)),
    "a count called tokens": wide(tokens=LABELS).rename(columns={"sequence": "sentence"}),
    "remarks on a few rows": wide().assign(note=[""] * 38 + ["odd", ""]),
    "sequences as the index": pd.DataFrame(STATES, index=SPACED),
}


def assert_is_clean(vectors):
    assert vectors.sequences == SYMBOLS
    np.testing.assert_allclose(vectors.array, STATES, atol=1e-6)


@pytest.mark.parametrize("delimiter", [",", "\t", ";"])
@pytest.mark.parametrize("form", FRAMES)
def test_what_pandas_writes(tmp_path, form, delimiter):
    FRAMES[form].to_csv(tmp_path / "states.csv", sep=delimiter)
    assert_is_clean(read_vectors(tmp_path / "states.csv"))


@pytest.mark.parametrize(
    "frame",
    [
        wide(label=LABELS),
        packed(label=LABELS),
        packed(sequence=ROWS),
        packed().set_index("sequence"),
    ],
    ids=["wide", "packed", "lists of ids", "index"],
)
def test_parquet(tmp_path, frame):
    frame.to_parquet(tmp_path / "states.parquet")
    assert_is_clean(read_vectors(tmp_path / "states.parquet"))


@pytest.mark.parametrize(
    ("frame", "header", "doubt", "settled"),
    [
        (wide(LETTERS, reward=STATES[:, 0]), True, r"\(reward\); .*\(l\)", {"state_columns": "?"}),
        (wide(LETTERS, top1=STATES[:, 0], top5=0.5), True, "top5", {"state_columns": "4-15"}),
        (wide(LETTERS, output=[[1, 2]] * 40), True, "output", {"state_columns": ",".join(LETTERS)}),
        (wide(t0=LABELS, t1=LABELS), True, r"\(t1\); .*\(d11\)", {"state_columns": "D*"}),
        (
            packed(embeddings=list(-STATES)).rename(columns={"state": "last_hidden"}),
            True,
            "last_hidden.*embeddings",
            {"state_columns": "last_hidden"},
        ),
        (
            wide([f"layer{i // 6}_{i % 6}" for i in range(12)]),
            True,
            "layer1_5",
            {"state_columns": "layer*"},
        ),
        (wide().assign(label=LABELS), False, "column 14", {"state_columns": "2-13"}),
        (
            wide(text=SPACED[::-1]).rename(columns={"sequence": "tokens"}),
            True,
            "tokens.*text",
            {"sequence_column": "1"},
        ),
    ],
)
def test_a_doubt_names_the_column_and_an_option_settles_it(tmp_path, frame, header, doubt, settled):
    frame.to_csv(tmp_path / "states.csv", header=header, index=False)
    (option,) = settled
    with pytest.raises(ValueError, match=f"{doubt}.* --{option.replace('_', '-')}"):
        read_vectors(tmp_path / "states.csv")
    assert_is_clean(read_vectors(tmp_path / "states.csv", reading=Reading(**settled)))


def test_what_was_taken_for_what_is_printed(tmp_path, capsys):
    wide(label=LABELS).to_csv(tmp_path / "states.csv", index=False)
    assert main(["fit", str(tmp_path / "states.csv"), "--json"]) == 0
    said = capsys.readouterr().err
    assert "sequences from column 1 (sequence)" in said
    assert "from column 3 (d0) to column 14 (d11); did not use column 2 (label)" in said


def test_an_array_that_was_cut_short_is_refused(tmp_path):
    packed(state=[np.linspace(0, 1, 2000)] * 40).to_csv(tmp_path / "states.csv")
    with pytest.raises(ValueError, match=r"line 2: .* cut short"):
        read_vectors(tmp_path / "states.csv")


def test_a_fault_is_named_by_its_line_after_fields_of_several_lines(tmp_path):
    text = packed().to_csv(index=False).replace(str(STATES[9, 0]), "oops")
    (tmp_path / "states.csv").write_text(text)
    line = text[: text.index("oops")].count("\n") + 1
    with pytest.raises(ValueError, match=f"line {line}: 'oops'"):
        read_vectors(tmp_path / "states.csv")


def test_symbols_that_look_like_numbers(tmp_path):
    rows = [["nan", "06"], ["1e3", "inf", "06"], ["nan", "nan"], ["3", "4"]]
    lines = (f"{' '.join(row)}\t0.5 {i}.25" for i, row in enumerate(rows))
    (tmp_path / "states.tsv").write_text("\n".join(lines))
    assert read_vectors(tmp_path / "states.tsv").sequences == list(map(tuple, rows))


@pytest.mark.parametrize(
    "save",
    [np.savez, lambda file, **arrays: safetensors.numpy.save_file(arrays, file)],
    ids=["npz", "safetensors"],
)
def test_token_ids_are_never_taken_for_states(tmp_path, save):
    path = tmp_path / ("s.npz" if save is np.savez else "s.safetensors")
    path.with_suffix(".txt").write_text("\n".join(SPACED))
    ids = np.array([row + [0] * (5 - len(row)) for row in ROWS])
    save(path, input_ids=ids, last=STATES[None])
    assert_is_clean(read_vectors(path))
    save(path, ids=ids, last=np.stack([STATES, STATES]))
    with pytest.raises(ValueError, match=r"not \(2, 40, 12\)"):
        read_vectors(path)
    save(path, states=STATES, logits=-STATES)
    with pytest.raises(ValueError, match=r"'logits'.* --key"):
        read_vectors(path)
    assert_is_clean(read_vectors(path, reading=Reading(key="states")))


def test_masked_values_are_refused():
    masked = np.ma.masked_greater(STATES, 2)
    for states in (masked, list(masked)):
        with pytest.raises(ValueError, match="masked"):
            discover.fit(ROWS, states)
    with pytest.raises(ValueError, match="masked"):
        discover.fit(np.ma.masked_equal(np.eye(40, 3, dtype=int), 0), STATES)
    assert discover.fit(ROWS, np.ma.array(STATES)).bias == pytest.approx(
        discover.fit(ROWS, STATES).bias
    )


RUSSIAN = "sentence,subject,object\n" + "Врач увидел повара.,Врач,повара\nПовар ждал.,Повар,\n" * 9


@pytest.mark.parametrize(
    ("encoding", "given"), [("cp1251", "cp1251"), ("koi8-r", "koi8-r"), ("utf-16-le", "utf-16-le")]
)
def test_encodings(tmp_path, encoding, given):
    (tmp_path / "s.csv").write_bytes(RUSSIAN.encode(encoding))
    first, *_ = read_sentences(tmp_path / "s.csv", Reading(encoding=given))
    assert first.fillers == {"subject": "Врач", "object": "повара"}
    with pytest.raises(ValueError, match="--encoding"):
        read_sentences(tmp_path / "s.csv", Reading(encoding="no such"))


@pytest.mark.parametrize("encoding", ["cp1250", "utf-16", "utf-16-le"])
def test_an_encoding_is_never_guessed(tmp_path, encoding):
    (tmp_path / "s.csv").write_bytes("sentence,who\nPaweł ran.,Paweł\n".encode(encoding))
    with pytest.raises(ValueError, match=r"not text in UTF-8.*: give its --encoding"):
        read_sentences(tmp_path / "s.csv")
    assert read_sentences(tmp_path / "s.csv", Reading(encoding))[0].fillers == {"who": "Paweł"}


def test_vectors_as_json_lines_and_as_batches_of_one(tmp_path):
    frame = packed(state=STATES[:, None].tolist(), sequence=ROWS)
    frame.to_json(tmp_path / "s.jsonl", orient="records", lines=True)
    frame.to_parquet(tmp_path / "s.parquet")
    for name in ("s.jsonl", "s.parquet"):
        assert_is_clean(read_vectors(tmp_path / name))


SENTENCES = pd.DataFrame(
    {
        "sentence_id": ["s1", "s2", "s3"],
        "sentence": ['"Run," said the cook.', "Dogs bark.", "None of 2 cats saw\nthe judge."],
        "subject": ["cook", "dogs", "None"],
        "object": [None, None, "judge"],
        "Remarks": ["checked twice", None, "odd"],
    }
)
SAVERS = {
    "s.csv": lambda path: SENTENCES.to_csv(path, na_rep="NA"),
    "s.tsv": lambda path: SENTENCES.to_csv(path, sep="\t", index=False),
    "s.jsonl": lambda path: SENTENCES.to_json(path, orient="records", lines=True),
    "s.parquet": SENTENCES.to_parquet,
}


@pytest.mark.parametrize("name", SAVERS)
def test_only_columns_whose_words_are_in_the_sentences_are_roles(tmp_path, name):
    SAVERS[name](tmp_path / name)
    reading = Reading()
    found = read_sentences(tmp_path / name, reading)
    assert [sentence.text for sentence in found] == SENTENCES["sentence"].tolist()
    expected = [{"subject": "cook"}, {"subject": "dogs"}, {"subject": "None", "object": "judge"}]
    assert [sentence.fillers for sentence in found] == expected
    assert "did not use sentence_id, Remarks" in reading.notes[-1]
    chosen = read_sentences(tmp_path / name, Reading(role_columns="subject,Remarks"))
    assert chosen[0].fillers == {"subject": "cook", "Remarks": "checked twice"}


def test_a_role_may_be_null_or_a_span(tmp_path):
    row = {"sentence": "The cook saw the cook.", "roles": {"subject": [4, 8], "place": None}}
    (tmp_path / "s.jsonl").write_text(json.dumps(row))
    (found,) = read_sentences(tmp_path / "s.jsonl")
    assert (found.fillers, found.spans) == ({"subject": "cook"}, {"subject": (4, 8)})


def test_spaces_around_a_word_make_no_other_filler(tmp_path):
    row = {"sentence": "The cook slept.", "subject": " cook ", "object": " ", "answer": " yes"}
    (tmp_path / "s.jsonl").write_text(json.dumps(row))
    (found,) = read_sentences(tmp_path / "s.jsonl")
    assert (found.fillers, found.answer) == ({"subject": "cook"}, " yes")


def test_numbered_dimensions_keep_their_order_in_a_table_with_sorted_columns(tmp_path):
    wide().sort_index(axis=1).to_csv(tmp_path / "sorted.csv")
    np.testing.assert_array_equal(read_vectors(tmp_path / "sorted.csv").array, STATES)


@pytest.mark.parametrize("indent", [0, 2])
def test_a_json_array_is_read_as_its_lines_would_be(tmp_path, indent):
    packed().to_json(tmp_path / "v.json", orient="records", indent=indent)
    np.testing.assert_allclose(read_vectors(tmp_path / "v.json").array, STATES)
    SENTENCES.to_json(tmp_path / "s.json", orient="records", indent=indent)
    texts = [sentence.text for sentence in read_sentences(tmp_path / "s.json")]
    assert texts == SENTENCES["sentence"].tolist()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('// made by hand\n{"sentence": "a"}', "line 1: this is not JSON"),
        ('[{"a": 1},', "not JSON"),
        ("[[1]]", "an object for each row"),
    ],
)
def test_broken_json_is_not_taken_for_a_table(tmp_path, text, cause):
    (tmp_path / "s.jsonl").write_text(text)
    with pytest.raises(ValueError, match=cause):
        read_sentences(tmp_path / "s.jsonl")
