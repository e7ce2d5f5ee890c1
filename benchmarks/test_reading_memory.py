"""The peak memory of reading the largest Parquet file that is allowed, against its numbers."""

import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

from discover.readers.arrays import MAX_NUMBERS

WIDTH = 768
ROWS = MAX_NUMBERS // WIDTH
# In a process of its own, and by the system's count: tracemalloc does not see pyarrow's memory.
READ = """
import re, sys
from pathlib import Path
from discover.readers.vectors import read_vectors

def peak():
    return 1024 * int(re.search(r"VmHWM:\\s+(\\d+)", Path("/proc/self/status").read_text())[1])

before = peak()
assert read_vectors(Path(sys.argv[1])).array.shape == tuple(map(int, sys.argv[2:]))
print(peak() - before)
"""


def write(path, layout):
    """As one row group, which pandas writes by default and which is the hardest to stream."""
    rng = np.random.default_rng(1000)
    numbers = rng.standard_normal(ROWS * WIDTH, np.float32)
    columns = {"sequence": [" ".join(map(str, row)) for row in rng.integers(50, size=(ROWS, 5))]}
    if layout == "packed":
        columns["state"] = pa.ListArray.from_arrays(np.arange(ROWS + 1) * WIDTH, numbers)
    else:
        columns |= {f"d{n}": column for n, column in enumerate(numbers.reshape(WIDTH, ROWS))}
    parquet.write_table(pa.table(columns), path)
    return numbers.nbytes


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("layout", ["wide", "packed"])
def test_the_largest_parquet_file(ours, say, tmp_path, layout):
    path = tmp_path / "states.parquet"
    size = write(path, layout)
    command = [sys.executable, "-c", READ, path, str(ROWS), str(WIDTH)]
    peak, seconds = ours(lambda: int(subprocess.check_output(command)))
    path.unlink()
    say(f"Parquet of {ROWS:,} × {WIDTH}, {layout}: {peak / size:.2f}× its numbers, {seconds:.0f} s")
    assert peak <= 3 * size
