import gzip
import pickle

import numpy as np
import pandas as pd
import pytest

from whichway.io.matrices.options import MatrixOptions
from whichway.io.opening import open_matrix


@pytest.fixture
def write(tmp_path):
    def write(text, name="table.csv"):
        data = text.encode() if isinstance(text, str) else text
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return path

    return write


@pytest.fixture
def betas():
    rng = np.random.default_rng(1)
    values = rng.random((60, 5))
    values[rng.random(values.shape) < 0.05] = np.nan
    sites = [f"cg{number:08d}" for number in range(60)]
    return pd.DataFrame(values, index=sites, columns=["007", "S-2", "s3", "S 4", "5_R01C01"])


@pytest.fixture
def gather():
    """All of a matrix as a frame, checking on the way what the scan relies on."""

    def gather(matrix):
        pieces = []
        for part in matrix.parts():
            rows = pickle.loads(pickle.dumps(part)).read()
            assert rows.values.flags.c_contiguous
            assert all(type(site) is str for site in rows.sites)
            some = np.arange(len(rows.sites))[1::3]
            np.testing.assert_array_equal(part.read(some).values, rows.values[some])
            assert list(part.read(some).sites) == list(rows.sites[some])
            assert part.read(some[:0]).values.shape == (0, len(matrix.samples))
            pieces.append(rows)
        assert matrix.sequential or len(pieces) == matrix.part_count
        sites = [site for rows in pieces for site in rows.sites]
        values = np.concatenate([rows.values for rows in pieces])
        return pd.DataFrame(values, index=sites, columns=list(matrix.samples))

    return gather


@pytest.fixture
def load(gather):
    def load(path, sample_ids=None, **options):
        return gather(open_matrix(path, sample_ids=sample_ids, options=MatrixOptions(**options)))

    return load


@pytest.fixture
def small_parts(monkeypatch):
    """Makes a small matrix span many parts, slices, chunks and spool files."""
    for target, value in {
        "data.arrays.PART_CELLS": 40,
        "io.opening.PART_CELLS": 40,
        "io.matrices.delimited.PART_BYTES": 700,
        "io.matrices.delimited._PREVIEW_BYTES": 700,
        "io.matrices.text_parts._SLICE_BYTES": 200,
        "io.matrices.text_parts._WIDE": 0,
        "io.sequencing.calls._BLOCK_BYTES": 300,
        "io.matrices.transposing._IN_MEMORY_BYTES": 500,
        "io.matrices.frames.PART_CELLS": 40,
        "io.matrices.frames._LARGEST_GROUP_CELLS": 100,
    }.items():
        monkeypatch.setattr(f"whichway.{target}", value)
