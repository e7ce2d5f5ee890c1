import io
import json
import unicodedata
import zipfile

import numpy as np
import pandas as pd
import pytest
import safetensors.torch
import torch

from discover.cli import main
from discover.readers import arrays, text
from discover.readers.sentences import read_sentences
from discover.readers.vectors import read_vectors
from tests.helpers.synthetic import sequences, states_of, tpr_table, write_vectors

ROWS = [("NA", "007"), ("é",), ("1", "9", "8"), ("nan", "a")]
STATES = np.array([[0.5, -1.25, 3], [1e-3, 2, 0], [4, 5.5, 6], [7, 8, -9.75]])


def table(header=None, delimiter=",", index=False, packed=None, extra=()):
    lines = [header] if header else []
    for i, (row, state) in enumerate(zip(ROWS, STATES, strict=True)):
        numbers = [f"{value:g}" for value in state]
        fields = [packed(numbers)] if packed else numbers
        lines.append(delimiter.join([*[str(i)] * index, " ".join(row), *extra, *fields]))
    return "\n".join(lines) + "\n"


AUTHORS, CSV = table(delimiter="\t", packed=" ".join), table("sequence,d0,d1,d2")
FORMS = {
    "authors": AUTHORS,
    "later tsv": table("input_seq\ttarget_seq\tencoding", "\t", packed=" ".join, extra=["1 2"]),
    "csv": CSV,
    "authors, with a remark": AUTHORS.replace("\n", "\tchecked\n"),
    "states first": "\n".join("\t".join(line.split("\t")[::-1]) for line in AUTHORS.splitlines()),
    "a name with a number": table("sequence,p<0.05,d0,d1,d2", extra=["yes"]),
    "numbered from 1": table("words,1,2,3"),
    "authors, with an index": "".join(
        f"{n}\t{line}\n" for n, line in enumerate(AUTHORS.splitlines())
    ),
    "letter case": table("Sequence,D0,d1,D2"),
    "tsv": table("text\tx1\tx2\tx3", "\t"),
    "pandas": table(",sequence,0,1,2", index=True),
    "pandas, other name": table("words,0,1,2"),
    "R": table('"sequence","V1","V2","V3"', index=True),
    "printed lists": table("sequence,state", packed=lambda own: f'"[{", ".join(own)}]"'),
    "other columns": table("sequence,label,length,d0,d1,d2", extra=["cat", "2"]),
    "listed targets": table("sequence,target,d0,d1,d2", extra=['"[0, 1]"']),
    "decimal commas": table("sequence;d0;d1;d2", ";").replace(".", ","),
    "decimal commas, authors": AUTHORS.replace(".", ","),
    "title": "States of run 7\n\n" + CSV,
    "padded title": "States,,,\n,,,\n" + CSV + ",,,\n",
    "sep line": "sep=;\n" + table("sequence;d0;d1;d2", ";"),
    "trailing delimiters": CSV.replace("\n", ",\n"),
    "blank lines": "\n" + AUTHORS.replace("\n", "\n  \n"),
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": AUTHORS.replace("\n", "\r"),
    "decomposed": unicodedata.normalize("NFD", CSV),
    "a BOM": CSV.encode("utf-8-sig"),
    "joined files": "".join(CSV.splitlines(keepends=True)[n] for n in (0, 1, 2, 0, 3, 4)),
}


def saved(tmp_path, content, name="data"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / name


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_alike(tmp_path, form):
    vectors = read_vectors(saved(tmp_path, FORMS[form]))
    assert vectors.sequences == ROWS
    np.testing.assert_array_equal(vectors.array, STATES)


@pytest.mark.parametrize("layout", ["{}\t0.5 1.5", "{},0.5 1.5", "{}\t0.5"])
@pytest.mark.parametrize(
    "rows", [["007", "7", "1"], ["1 2", "3 4", "0 1"], ['" a "', "b , c", "[ 1 ]"]]
)
def test_symbols_that_look_like_something_else(tmp_path, layout, rows):
    quoted = ['"{}"'.format(row.replace('"', '""')) if "," in layout else row for row in rows]
    vectors = read_vectors(saved(tmp_path, "\n".join(map(layout.format, quoted))))
    assert vectors.sequences == [tuple(row.split()) for row in rows]
    assert vectors.array[0, 0] == 0.5


@pytest.mark.parametrize(
    "form",
    ["[1, 20]", "[1,20]", "[ 1 20]", "('1', '20')", "['1' '20']", "[np.int64(1), np.int64(20)]"],
)
def test_sequences_printed_as_lists(tmp_path, form):
    path = saved(tmp_path, f'sequence,d0\n"{form}",0.5\n"{form}",1.5')
    assert read_vectors(path).sequences == [("1", "20")] * 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (AUTHORS.replace(" 5.5", ""), "line 3: 2 numbers"),
        (AUTHORS.replace("0.5 ", ""), "line 1: 2 numbers"),
        (AUTHORS.replace("5.5", "nan"), "line 3: 'nan'"),
        (AUTHORS.replace("0.5", "inf"), "line 1: 'inf'"),
        (CSV.replace("5.5", "#N/A"), "line 4: '#N/A'"),
        (CSV.replace("0.5", ""), "line 2: an empty field"),
        (CSV.replace("5.5", "5,5"), "line 4: it does not have 4 fields"),
        (CSV.replace("é", ""), "line 3: the sequence is empty"),
        (CSV.replace("0.5,", ""), "line 2: it does not have 4 fields"),
        (CSV.replace(",", ";").replace("5.5", "5,5"), "line 4: '5,5' has a comma"),
        ('sequence,d0,d1\na,"1,234",5\nb,987,6', "line 2: '1,234' .* may separate thousands"),
        (table(extra=["x y"]), "holds the sequences: column 1, column 2"),
        (table(), "hold the states: column 2; column 3; column 4"),
        (table("sequence,d0,d1,d0"), "two columns have the same name"),
        (AUTHORS.replace("0.5 -1.25 3", "0.5"), "line 1: 1 numbers"),
        (CSV.replace("0.5,-1.25,3", "NA,NA,NA"), "line 2: 'NA'"),
        (CSV.replace("0.5,-1.25,3", "x,y,z"), "line 2: 'x'"),
        (
            table("sequence\ta\tb", "\t", packed=" ".join, extra=["0.1 0.9"]),
            r"states: column 2 \(a\); column 3 \(b\)",
        ),
        ("id,target_seq\n1,2\n3,4", "which column holds the sequences"),
        (CSV + "Total,1,2,3", "line 6: 'Total' looks like a summary"),
        ("d0,d1\n0.5,1.5\n2.5,1.0", "none seems to"),
        ("", "is empty"),
        ("\x1a", "is empty"),
        (",,,\n,,,", "no rows"),
        ("sequence,x,y,top1,top5\na,0.1,0.2,0.3,0.4", "which columns hold the states"),
        ("sequence,log_prob\na,0.1", "which columns hold the states"),
        ("item,split,d0,d1\n7,train,0.1,0.2", r"sequences: column 1 \(item\), column 2"),
        ("sequence,d0,d1\na,0.1,0.2,0.3\nb,0.1,0.2,0.3", "line 2: it does not have 3 fields"),
        ("sequence,d0\n", "no rows"),
        (b"\x80\x04\x95\x00\x00\x01", "is not text"),
    ],
)
def test_faults_name_the_file_and_the_line(tmp_path, content, message):
    with pytest.raises(ValueError, match=message) as caught:
        read_vectors(saved(tmp_path, content))
    assert str(tmp_path / "data") in str(caught.value)


@pytest.mark.parametrize("suffix", arrays.SUFFIXES)
def test_arrays_beside_sequences(tmp_path, suffix):
    np.save(tmp_path / "s.npy", STATES)
    np.savez_compressed(tmp_path / "s.npz", hidden=STATES, lengths=np.ones(4))
    safetensors.torch.save_file({"h": torch.tensor(STATES).bfloat16()}, tmp_path / "s.safetensors")
    saved(tmp_path, "\r\n".join(map(" ".join, ROWS)).encode("utf-8-sig"), "s.txt")
    vectors = read_vectors(tmp_path / f"s{suffix}")
    assert vectors.sequences == ROWS
    np.testing.assert_allclose(vectors.array, STATES, rtol=0.01)
    short = text.Reading(sequences=saved(tmp_path, "a\nb", "short.txt"))
    with pytest.raises(ValueError, match="2 sequences, but"):
        read_vectors(tmp_path / f"s{suffix}", reading=short)


def test_unsafe_ambiguous_and_huge_arrays_are_refused(tmp_path):
    np.save(tmp_path / "pickled.npy", np.array([[print]]))
    np.save(tmp_path / "nan.npy", np.array([[1], [np.nan]]))
    np.savez(tmp_path / "two.npz", a=STATES, b=STATES)
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f4", "fortran_order": False, "shape": (10**6, 10**6)}
    )
    with zipfile.ZipFile(tmp_path / "huge.npz", "w") as archive:
        archive.writestr("states.npy", header.getvalue())
    saved(tmp_path, "junk", "junk.safetensors")
    causes = {"pickled.npy": "never loaded", "nan.npy": "row 1", "two.npz": "--key"}
    for name, cause in (
        causes | {"huge.npz": "over the limit", "junk.safetensors": "cannot read"}
    ).items():
        with pytest.raises(ValueError, match=cause):
            read_vectors(tmp_path / name)


def test_numbers_as_names_and_as_symbols(tmp_path):
    path = saved(tmp_path, "seq,split,d0,d1\n7,train,0.5,1.5")
    assert read_vectors(path).sequences == [("7",)]
    path = saved(tmp_path, "source,other,0,1,2,3\na,b,0.5,1.5,2.5,3.5")
    assert read_vectors(path, reading=text.Reading(sequence_column="1")).sequences == [("a",)]
    for places in ("0-3", "1-3"):
        with pytest.raises(ValueError, match="these could be names"):
            read_vectors(path, reading=text.Reading(sequence_column="1", state_columns=places))


@pytest.mark.slow
def test_a_huge_text_file_is_refused_unread(tmp_path):
    with (tmp_path / "big").open("wb") as file:
        file.truncate(text.MAX_TEXT_BYTES + 1)
    with pytest.raises(ValueError, match="over the limit"):
        read_vectors(tmp_path / "big")


@pytest.mark.parametrize(
    ("roles", "message"),
    [("a b\na\na b\na b\n", ", line 3: 2 roles"), ("a b\na\n", " has 2 lines")],
)
def test_a_role_file_out_of_step(tmp_path, roles, message):
    with pytest.raises(ValueError, match=rf"x\.roles{message}"):
        read_vectors(saved(tmp_path, AUTHORS), saved(tmp_path, roles, "x.roles"))


def test_fit_with_a_prefix_a_test_file_and_role_files(tmp_path, rng, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    planted = tpr_table(rng, fillers=9)
    for part, rows in {"train": sequences(rng, 400), "test": [*sequences(rng, 50), [8]]}.items():
        write_vectors(tmp_path / f"net.data_from_{part}", rows, states_of(planted, rows))
        labels = "\n".join(" ".join("uvwxyz"[: len(row)]) for row in rows)
        saved(tmp_path, labels, f"mine.data_from_{part}.roles")
    files = ["net.data_from_train", "--test", "net.data_from_test"]
    for arguments in (
        ["net", "--roles", "ltr"],
        ["net", "--roles", "mine"],
        [*files, "--roles", "mine.data_from_train.roles", "--role-dim", "3"],
    ):
        assert main(["fit", *arguments, "--json"]) == 0
        found = json.loads(capsys.readouterr().out)
        assert (found["rows"], found["scored_rows"], found["left_out"]) == (400, 50, 1)
        assert found["r2"] > 0.9999


def test_the_test_rows_get_their_own_labels_and_columns(tmp_path, rng, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    planted = tpr_table(rng)
    for part in ("train", "test"):
        rows = sequences(rng, 200, lengths=(4, 4))
        frame = pd.DataFrame(states_of(planted, rows)).add_prefix("d")
        np.save(part, frame.to_numpy())
        frame["sequence"] = [" ".join(map(str, row)) for row in rows]
        frame.iloc[:, :: -1 if part == "test" else 1].to_csv(f"{part}.csv", index=False)
    frame.rename(columns=lambda name: name.replace("d", "h")).to_csv("other.csv")
    frame["sequence"].to_csv("sequences.txt", index=False, header=False)
    saved(tmp_path, "w x y z\n" * 200, "train.roles")

    for columns in ([], ["--state-columns", "d*"]):
        assert main(["fit", "train.csv", "--test", "test.csv", "--json", *columns]) == 0
        assert json.loads(capsys.readouterr().out)["r2"] > 0.999
    for command, cause in [
        ("fit train.csv --test other.csv", "has no states' column 'd0'"),
        ("fit train.csv --test test.csv --roles train.roles", "--test-roles"),
        ("fit train.npy --test test.npy", "as test.txt"),
        ("audit train.csv test.csv --roles train.roles --out out", "different sequences"),
    ]:
        assert main(command.split()) == 2
        assert cause in capsys.readouterr().err


def test_fit_alone_scores_held_out_rows(tmp_path, rng, capsys):
    path = write_vectors(tmp_path / "noise", sequences(rng, 300), rng.normal(size=(300, 5)))
    main(["fit", str(path), "--json"])
    found = json.loads(capsys.readouterr().out)
    assert (found["rows"], found["repeated"], found["r2"] < 0) == (300, 0, True)


@pytest.mark.parametrize(
    "arguments",
    [
        ["fit", "absent"],
        ["fit", "."],
        ["fit", "data", "--roles", "sideways"],
        ["fit", "data", "--role-dim", "0"],
        ["audit", "data", "--out", "out"],
        ["audit", "data", "--out", "data"],
    ],
)
def test_bad_input_ends_with_code_2_and_one_line(tmp_path, monkeypatch, capsys, arguments):
    monkeypatch.chdir(saved(tmp_path, AUTHORS).parent)
    assert main(arguments) == 2
    assert capsys.readouterr().err.count("\n") == 1


@pytest.mark.parametrize(
    "content",
    [
        "sentence\tsubject\tobject\nWell, Zoë ran.\tZoë\n",
        'Title\n,Sentence,subject,object\r\n0,"Well, Zoë ran.",Zoë,\r\n',
        '{"text": "Well, Zoë ran.", "roles": {"subject": "Zoë"}}',
    ],
)
def test_labelled_sentences(tmp_path, content):
    (sentence,) = read_sentences(saved(tmp_path, content))
    assert (sentence.text, sentence.fillers) == ("Well, Zoë ran.", {"subject": "Zoë"})
