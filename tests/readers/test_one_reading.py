"""A table of states has one reading, in every format, or is refused with its cause."""

import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from discover.readers.text import Reading
from discover.readers.vectors import read_vectors
from tests.helpers.file_formats import WRITERS, assert_all_are, readings


def in_parts(frame, path, index):
    path.mkdir()
    for start in range(len(frame)):  # Part 10 comes after part 9.
        frame.iloc[start : start + 1].to_parquet(path / f"part-{start}.parquet", index=index)


def vectors(path):
    read = read_vectors(path)
    return read.sequences, read.array.tolist()


SYMBOLS = st.sampled_from(["a", "b", "NA", "None", "007", "1", "é", "x'y", "猫"])
CELLS = {"spaced": " ".join, "list": list, "bytes": lambda row: " ".join(row).encode()}


@pytest.mark.slow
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


def test_a_number_that_may_be_an_index_or_a_symbol(tmp_path):
    np.save(tmp_path / "s.npy", STATES)
    (tmp_path / "s.txt").write_text("\n".join(f"{n},a" for n in range(12)))
    with pytest.raises(ValueError, match="may be an index"):
        read_vectors(tmp_path / "s.npy", reading=Reading())
