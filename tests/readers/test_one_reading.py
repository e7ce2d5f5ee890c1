"""One table has one reading, in every format, or is refused with its cause."""

import csv
import string

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from discover.readers.sentences import read_sentences
from discover.readers.text import Reading
from discover.readers.vectors import read_vectors


def with_its_index(frame, index):
    return frame.reset_index() if index else frame.reset_index(drop=True)


def in_parts(frame, path, index):
    path.mkdir()
    for start in range(len(frame)):  # Part 10 comes after part 9.
        frame.iloc[start : start + 1].to_parquet(path / f"part-{start}.parquet", index=index)


WRITERS = {
    "t.csv": lambda frame, path, index: frame.to_csv(path, index=index),
    "t.csv.gz": lambda frame, path, index: frame.to_csv(path, index=index, quoting=csv.QUOTE_ALL),
    "t.tsv": lambda frame, path, index: frame.to_csv(path, index=index, sep="\t"),
    "t.parquet": lambda frame, path, index: frame.to_parquet(path, index=index),
    "t.feather": lambda frame, path, index: with_its_index(frame, index).to_feather(path),
    "t.jsonl": lambda frame, path, index: with_its_index(frame, index).to_json(
        path, orient="records", lines=True
    ),
}


def readings(frame, folder, read):
    """What each format gives, with and without an index. A refusal gives its cause."""
    found = {}
    for name, write in WRITERS.items():
        for index in (False, True):
            write(frame, folder / name, index)
            try:
                found[name, index] = read(folder / name)
            except ValueError as error:
                found[name, index] = str(error)
    return found


def assert_all_are(found, expected):
    assert found == dict.fromkeys(found, expected)


def vectors(path):
    read = read_vectors(path)
    return read.sequences, read.array.tolist()


def sentences(path):
    return [(one.text, one.fillers, one.answer) for one in read_sentences(path)]


SYMBOLS = st.sampled_from(["a", "b", "NA", "None", "007", "1", "é", "x'y", "猫"])
CELLS = {"spaced": " ".join, "list": list, "bytes": lambda row: " ".join(row).encode()}


@given(
    rows=st.lists(st.lists(SYMBOLS, min_size=1, max_size=4), min_size=3, max_size=8),
    cell=st.sampled_from(["spaced", "list"]),
    layout=st.sampled_from(["d{}", "{}", "packed"]),
    extras=st.sets(st.sampled_from(["label", "id", "layer"])),
    seed=st.integers(1000, 2000),
)
def test_drawn_tables_of_states_read_alike(tmp_path_factory, rows, cell, layout, extras, seed):
    rng = np.random.default_rng(seed)
    states = (2 * rng.integers(-99, 99, (len(rows), 3)) + 1) / 64
    columns = {"sequence": list(map(CELLS[cell], rows))}
    others = {"label": rng.integers(2, size=len(rows)), "id": range(len(rows)), "layer": 3}
    columns |= {name: others[name] for name in sorted(extras)}
    if layout == "packed":
        columns["state"] = states.tolist()
    else:
        columns |= {layout.format(n): column for n, column in enumerate(states.T)}
    frame = pd.DataFrame(columns, index=rng.permutation(len(rows)) * 3)
    found = readings(frame, tmp_path_factory.mktemp("table"), vectors)
    assert_all_are(found, (list(map(tuple, rows)), states.tolist()))


ENDS = st.text(' \n",;.\\' + string.digits, max_size=3)
WORDS = st.sampled_from(["cook", "None", "NA", "Zoë", "007", "12345678"])


@given(
    st.lists(
        st.tuples(ENDS, WORDS, st.sampled_from([None, 12345678, 7]), ENDS, WORDS, ENDS),
        min_size=2,
        max_size=5,
    )
)
def test_drawn_tables_of_sentences_read_alike(tmp_path_factory, rows):
    expected = [
        (
            f"{before}The {word} saw {number or 'it'} go{after}",
            {"subject": word} | ({"object": str(number)} if number else {}),
            f" {answer}{end}",
        )
        for before, word, number, after, answer, end in rows
    ]
    texts, _, answers = zip(*expected, strict=True)
    subjects, objects = ([row[place] for row in rows] for place in (1, 2))
    frame = pd.DataFrame(
        {"sentence": texts, "subject": subjects, "object": objects, "answer": answers}
    )
    assert_all_are(readings(frame, tmp_path_factory.mktemp("table"), sentences), expected)


@pytest.mark.parametrize(
    ("end", "answers", "read_as"),
    [
        (" in", None, [None, None]),
        (" in", [" Rome", " None"], [" Rome", " None"]),
        (" in ", [3, 4], ["3", "4"]),
        (" in", ["side", " Rome"], ["side", " Rome"]),
        (" in", [".", "!"], [".", "!"]),
        (":\n", ["Rome\n", "Lima\n"], ["Rome\n", "Lima\n"]),
    ],
)
def test_answers(tmp_path, end, answers, read_as):
    texts = [f"Ann lives{end}", f"Bo lives{end}"]
    frame = pd.DataFrame({"sentence": texts, "who": ["Ann", "Bo"]})
    frame = frame.assign(answer=answers) if answers else frame
    expected = list(zip(texts, [{"who": "Ann"}, {"who": "Bo"}], read_as, strict=True))
    assert_all_are(readings(frame, tmp_path, sentences), expected)


@pytest.mark.parametrize("answers", [["ik", "ik"], ["Ann", "Bo"], [3, 4], [" in", "NA"]])
def test_an_answer_that_may_lack_its_space_or_be_a_gap_is_refused(tmp_path, answers):
    texts = ["Ann flew to Reykjav", "Bo flew to Reykjav"]
    frame = pd.DataFrame({"sentence": texts, "who": ["Ann", "Bo"], "answer": answers})
    for cause in readings(frame, tmp_path, sentences).values():
        assert "may lack its leading space" in cause


def test_a_column_that_copies_a_role_is_refused(tmp_path):
    frame = pd.DataFrame([{"sentence": "Ann saw Bo.", "who": "Ann", "whom": "Bo", "target": "Bo"}])
    for cause in readings(frame, tmp_path, sentences).values():
        assert "whom and target are one mention" in cause


def test_a_column_of_categories_is_a_role_only_if_the_user_says_so(tmp_path):
    texts, kinds = ["Ann fed a cat.", "Bo fed a dog."], ["cats", "dogs"]
    frame = pd.DataFrame({"sentence": texts, "who": ["Ann", "Bo"], "category": kinds})
    expected = [(texts[0], {"who": "Ann"}, None), (texts[1], {"who": "Bo"}, None)]
    assert_all_are(readings(frame, tmp_path, sentences), expected)
    first, _ = read_sentences(tmp_path / "t.csv", Reading(role_columns="who,category"))
    assert first.fillers == {"who": "Ann", "category": "cats"}


def test_a_column_of_roles(tmp_path):
    frame = pd.DataFrame([{"sentence": "Ann is", "roles": {"who": "Ann"}, "answer": "n't"}])
    assert_all_are(readings(frame, tmp_path, sentences), [("Ann is", {"who": "Ann"}, "n't")])


def test_a_table_that_was_typed_with_padding(tmp_path):
    (tmp_path / "s.csv").write_text('who , sentence , answer\nAnn , "Ann, then" , " ran" \n')
    assert sentences(tmp_path / "s.csv") == [("Ann, then", {"who": "Ann"}, " ran")]


def test_a_second_space_after_each_comma_is_the_answers_own(tmp_path):
    (tmp_path / "s.csv").write_text("sentence, who, answer\nSo Ann Lee, Ann Lee,  ran\n")
    assert sentences(tmp_path / "s.csv") == [("So Ann Lee", {"who": "Ann Lee"}, " ran")]


def test_a_space_at_the_end_is_kept_and_pointed_out(tmp_path):
    (tmp_path / "s.csv").write_text("sentence,who\nAnn ran ,Ann\n")
    reading = Reading()
    assert read_sentences(tmp_path / "s.csv", reading)[0].text == "Ann ran "
    assert "line 2: a text has a space at one end" in reading.notes[-1]


RNG = np.random.default_rng(1000)
TOKENS = RNG.integers(4, size=(12, 3))
ROWS = [tuple("abcd"[token] for token in row[: 1 + n % 3]) for n, row in enumerate(TOKENS)]
STATES = (2 * RNG.integers(-99, 99, (12, 3)) + 1) / 64
SPACED = pd.Series(map(" ".join, ROWS))


def wide(names=("d0", "d1", "d2"), **columns):
    return pd.DataFrame({"sequence": SPACED} | columns | dict(zip(names, STATES.T, strict=True)))


WORDED = ("valence", "arousal", "dominance")
IN_COLUMNS = {f"tok{n}": column for n, column in enumerate(TOKENS.T)}


@pytest.mark.parametrize(
    ("frame", "column"),
    [
        (wide(**IN_COLUMNS).drop(columns="sequence"), "tok0"),
        (wide(layer=[0, 1] * 6), "layer"),
        (wide(WORDED, perplexity=STATES[:, 0] * 3), "perplexity"),
        (wide(WORDED, latency=abs(STATES[:, 0])), "latency"),
    ],
)
def test_a_column_in_doubt_is_named(tmp_path, frame, column):
    for cause in readings(frame, tmp_path, vectors).values():
        assert f"({column})" in cause


def test_a_dimension_with_no_values_is_refused(tmp_path):
    for cause in readings(wide().assign(d2=np.nan), tmp_path, vectors).values():
        assert "is not a finite number" in cause


def test_words_name_the_dimensions_if_the_user_says_so(tmp_path):
    def named(path):
        return read_vectors(path, reading=Reading(state_columns=",".join(WORDED))).array.tolist()

    assert_all_are(readings(wide(WORDED, reward=0.5), tmp_path, named), STATES.tolist())


def test_brackets_that_differ_are_symbols(tmp_path):
    trees = ["(a b)", "((a b))", "[a b]"] * 4
    found = readings(wide(sequence=trees)[:3], tmp_path, lambda path: vectors(path)[0])
    assert_all_are(found, [("(a", "b)"), ("((a", "b))"), ("[a", "b]")])
    for cause in readings(wide(sequence=[*map(str, LISTS[1:]), "[1,"]), tmp_path, vectors).values():
        assert "not all in the same way" in cause


@pytest.mark.parametrize("cell", [CELLS["bytes"], lambda row: [one.encode() for one in row]])
def test_bytes_are_text(tmp_path, cell):
    frame = wide(sequence=list(map(cell, ROWS)))
    for name in ("t.parquet", "t.csv"):
        WRITERS[name](frame, tmp_path / name, False)
        assert read_vectors(tmp_path / name).sequences == ROWS


def test_a_folder_of_parquet_files(tmp_path):
    in_parts(wide(), tmp_path / "parts", index=False)
    assert vectors(tmp_path / "parts") == (ROWS, STATES.tolist())
    wide(layer=[0, 1] * 6).to_parquet(tmp_path / "layers", partition_cols=["layer"])
    with pytest.raises(ValueError, match=r"\(layer\) has several layers"):
        read_vectors(tmp_path / "layers")


@pytest.mark.parametrize("name", ["t.parquet", "t.feather", "t.csv.gz"])
def test_a_file_that_is_cut_short_is_refused(tmp_path, name):
    WRITERS[name](wide(), tmp_path / name, False)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-20])
    with pytest.raises(ValueError, match=f"cannot read .*{name}"):
        read_vectors(tmp_path / name)


LISTS = pd.Series(map(list, ROWS))
R_INDEX = [str(n) for n in range(1, 13)]
COLUMN_FILES = {
    "R, quoted": SPACED.to_csv(index=False, header=False, quoting=csv.QUOTE_ALL),
    "R's write.csv": SPACED.set_axis(R_INDEX).rename("x").to_csv(quoting=csv.QUOTE_ALL),
    "R's write.table": '"x"\n' + "\n".join(f'"{n}" "{row}"' for n, row in enumerate(SPACED, 1)),
    "each symbol quoted": "\n".join(" ".join(f'"{one}"' for one in row) for row in ROWS),
    "lists": LISTS.to_csv(index=False),
    "lists, indexed": LISTS.to_csv(),
    "JSON lines": LISTS.to_frame("roles").to_json(orient="records", lines=True),
    "JSON lines, indexed": LISTS.reset_index().to_json(orient="records", lines=True),
    "indexed": SPACED.to_csv(),
    "indexed, no header": SPACED.to_csv(header=False),
    "shuffled, with tabs": SPACED.set_axis(RNG.permutation(12)).rename("words").to_csv(sep="\t"),
}


@pytest.mark.parametrize("form", COLUMN_FILES)
def test_files_of_sequences_and_of_roles_as_tools_wrap_them(tmp_path, form):
    np.save(tmp_path / "s.npy", STATES)
    (tmp_path / "s.txt").write_text(COLUMN_FILES[form])
    read = read_vectors(tmp_path / "s.npy", roles=tmp_path / "s.txt")
    assert read.sequences == list(map(tuple, read.labels)) == ROWS


@pytest.mark.parametrize(
    "text",
    [
        pd.DataFrame({"input": SPACED, "target": SPACED}).to_csv(sep="\t", index=False),
        pd.DataFrame({"input": SPACED, "label": 1}).to_csv(header=False, index=False),
        pd.DataFrame({"input": LISTS, "label": 1}).to_csv(header=False, index=False),
        pd.DataFrame({"input": SPACED, "label": 1}).to_json(orient="records", lines=True),
        pd.DataFrame(TOKENS).to_csv(header=False),
    ],
)
def test_a_second_column_is_not_joined_to_the_symbols(tmp_path, text):
    np.save(tmp_path / "s.npy", STATES)
    (tmp_path / "s.txt").write_text(text)
    with pytest.raises(ValueError, match=r"several columns|may be an index"):
        read_vectors(tmp_path / "s.npy")


def test_layers_are_never_pooled(tmp_path):
    layers = [wide().assign(d0=STATES[:, 0] + shift) for shift in range(3)]
    for stack in (pd.concat(layers, ignore_index=True), pd.concat(layers).sort_values("sequence")):
        for cause in readings(stack, tmp_path, vectors).values():
            assert "the same rows come again with other states" in cause
    (tmp_path / "layers").mkdir()
    for number, layer in enumerate(layers):
        layer.to_parquet(tmp_path / f"layers/layer_{number}.parquet")
    with pytest.raises(ValueError, match="--repeats"):
        read_vectors(tmp_path / "layers")
    assert len(read_vectors(tmp_path / "layers", reading=Reading(repeats=True)).array) == 36
    layers[0].to_parquet(tmp_path / "one.parquet.gzip", compression="gzip")
    assert vectors(tmp_path / "one.parquet.gzip") == (ROWS, STATES.tolist())


def test_a_stack_that_lacks_a_row_and_has_a_huge_dimension(tmp_path):
    layer = pd.concat([wide(sequence=[f"{n} {i}" for i in range(12)], d3=1e6) for n in "ab"])
    pd.concat([layer, layer.assign(d0=0.5)[1:]]).to_csv(tmp_path / "t.csv")
    with pytest.raises(ValueError, match="come again"):
        read_vectors(tmp_path / "t.csv")


def test_spans_and_choices_as_numpy_prints_them(tmp_path):
    def read(path):
        (row,) = read_sentences(path, Reading(role_columns="who"))
        return row.fillers, row.choices

    row = {"sentence": "Oh Ann", "who": np.array([3, 6]), "answer": " is"}
    frame = pd.DataFrame([row | {"choices": np.array([" is", " are"])}])
    assert_all_are(readings(frame, tmp_path, read), ({"who": "Ann"}, [" is", " are"]))


def test_an_archive_that_holds_the_sequences_too(tmp_path):
    np.savez(tmp_path / "s.npz", sequences=SPACED.to_numpy(), states=STATES)
    with pytest.raises(ValueError, match=r"only states are read .* save its sequences as .*s\.txt"):
        read_vectors(tmp_path / "s.npz")
    for column in (SPACED, LISTS):
        column.to_json(tmp_path / "s.json", orient="records", indent=2)
        read = read_vectors(tmp_path / "s.npz", reading=Reading(sequences=tmp_path / "s.json"))
        assert (read.sequences, read.array.tolist()) == (ROWS, STATES.tolist())


@pytest.mark.parametrize("indent", [0, 2])
@pytest.mark.parametrize("orient", ["columns", "split"])
def test_json_of_another_shape(tmp_path, orient, indent):
    wide().to_json(tmp_path / "t.json", orient=orient, indent=indent)
    with pytest.raises(ValueError, match="orient='records'"):
        read_vectors(tmp_path / "t.json")


def test_a_question_is_not_dropped_from_beside_its_answer(tmp_path):
    row = {"sentence": "Ann is in Rome.", "who": "Ann", "question": " Ann is in", "answer": " Rome"}
    for cause in readings(pd.DataFrame([row]), tmp_path, sentences).values():
        assert 'never read this "question"' in cause


def test_a_question_that_the_sentence_holds_may_stay_as_a_column(tmp_path):
    text, roles = "Question: Where is Ann? Answer:", {"who": "Ann"}
    row = {"sentence": text, "roles": roles, "question": "Where is Ann?", "answer": " Rome"}
    assert_all_are(readings(pd.DataFrame([row]), tmp_path, sentences), [(text, roles, " Rome")])


def test_a_number_that_may_be_an_index_or_a_symbol(tmp_path):
    np.save(tmp_path / "s.npy", STATES)
    (tmp_path / "s.txt").write_text("\n".join(f"{n},a" for n in range(12)))
    with pytest.raises(ValueError, match="may be an index"):
        read_vectors(tmp_path / "s.npy", reading=Reading())
