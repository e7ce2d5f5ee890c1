"""Write one table in every format, and read each back."""

import csv


def with_its_index(frame, index):
    return frame.reset_index() if index else frame.reset_index(drop=True)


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
