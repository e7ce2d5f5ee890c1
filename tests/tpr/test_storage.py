import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import discover
from discover.tpr.roles import SCHEMES

STORED = Path(__file__).parents[1] / "formats"
ROWS = [["é", 7], [7, "7", "é"], ["7"], [7, 7]]
STATES = np.arange(12.0).reshape(4, 3) ** 2


@pytest.mark.parametrize("dims", [(None, None), (1, 2)])
@pytest.mark.parametrize("scheme", SCHEMES)
def test_round_trip(tmp_path, scheme, dims):
    tpr = discover.fit(ROWS, STATES, scheme, *dims)
    tpr.save(tmp_path / "tpr")
    loaded = discover.load(tmp_path / "tpr")
    assert (loaded.roles, loaded.fillers, repr(loaded)) == (tpr.roles, tpr.fillers, repr(tpr))
    np.testing.assert_allclose(loaded.encode(ROWS), tpr.encode(ROWS), rtol=1e-12, atol=1e-9)
    assert [path.name for path in tmp_path.iterdir()] == ["tpr"]


def test_a_role_function_must_be_given_again(tmp_path):
    def parity(row):
        return [i % 2 for i in range(len(row))]

    tpr = discover.fit(ROWS, STATES, parity)
    tpr.save(tmp_path / "tpr")
    with pytest.raises(ValueError, match="roles=function"):
        discover.load(tmp_path / "tpr")
    np.testing.assert_array_equal(
        discover.load(tmp_path / "tpr", parity).encode(ROWS), tpr.encode(ROWS)
    )


def test_damaged_and_newer_files_are_refused(tmp_path):
    path = tmp_path / "tpr"
    discover.fit(ROWS, STATES).save(path)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(ValueError, match="damaged"):
        discover.load(path)
    safetensors.numpy.save_file({"x": STATES}, path, {"discover-tpr": '{"format": 6}'})
    with pytest.raises(ValueError, match="format 6"):
        discover.load(path)


@pytest.mark.parametrize("kind", ["role", "filler"])
def test_a_name_that_is_saved_twice_is_refused(tmp_path, kind):
    with safetensors.safe_open(STORED / "tpr-1-full.safetensors", "numpy") as file:
        header = json.loads(file.metadata()["discover-tpr"])
    header[f"{kind}s"][1] = header[f"{kind}s"][0]
    arrays = safetensors.numpy.load_file(STORED / "tpr-1-full.safetensors")
    safetensors.numpy.save_file(arrays, tmp_path / "tpr", {"discover-tpr": json.dumps(header)})
    with pytest.raises(ValueError, match=f"has the {kind} .* twice"):
        discover.load(tmp_path / "tpr")


@pytest.mark.parametrize(
    "name", ["tpr-1-full", "tpr-1-low", "tpr-3-completed", "tpr-4-sites", "tpr-5"]
)
def test_stored_tprs_still_open(name):
    # Each was fitted to the sum of (i + 1) * symbol over positions i, and its negative.
    encoded = discover.load(STORED / f"{name}.safetensors").encode([[3, 1], [2]])
    np.testing.assert_allclose(encoded, [[5, -5], [2, -2]], atol=1e-3)


def test_a_language_models_tpr_opens_with_its_sites(tmp_path):
    discover.load(STORED / "tpr-4-sites.safetensors").save(tmp_path / "again")
    tpr = discover.load(tmp_path / "again")
    assert (tpr.model, tpr.layer, tpr.token, tpr.pool) == ("a model", 1, -1, None)
    assert tpr._sites.about.places == [(("word", 1, 0), [("role a", "x"), ("role a", "y")])]
    np.testing.assert_array_equal(tpr._sites.arrays["0"], np.arange(8).reshape(2, 2, 2))
