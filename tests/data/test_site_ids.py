import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from whichway.data import site_ids
from whichway.data.loci import chromosome
from whichway_core import InputError

CONTAINERS = [lambda ids: np.array(ids, object), pd.Series, pd.Index, pa.array]


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_duplicate_in_another_piece_is_named(container):
    pieces = [container(["a", "b"]), pa.chunked_array([["c"], ["d", "b"]])]
    check = site_ids.DuplicateCheck()
    for piece in pieces:
        check.add(piece)
    with pytest.raises(InputError, match="duplicate sites: 'b', first as sites 2 and 5"):
        check.refuse("m.csv", lambda: pieces)


def test_equal_hashes_of_different_ids_are_no_duplicate(monkeypatch):
    monkeypatch.setattr(site_ids, "_hashes", lambda ids: np.zeros(len(ids), np.uint64))
    site_ids.refuse_duplicate_sites(pd.Series(["a", "b"]), "m.csv")
    with pytest.raises(InputError, match="'a'"):
        site_ids.refuse_duplicate_sites(pd.Series(["a", "b", "a"]), "m.csv")


@pytest.mark.parametrize(
    ("spelled", "standard"),
    [
        *[("NC_000023.11", "chrX"), ("NC_000067.7", "chr1"), ("NC_000085.7", "chr19")],
        *[("NC_000087.8", "chrY"), ("NC_005089.1", "chrM"), ("MT", "chrM"), ("Chr01", "chr1")],
        *[("KI270728.1", "KI270728.1"), ("0", None)],
    ],
)
def test_chromosomes_have_one_spelling(spelled, standard):
    assert chromosome(spelled) == standard


def test_a_set_holds_an_id_however_long_its_neighbours_are():
    ids = ["a", "12345678", "123456789", "é" * 20, "cg00000029"]
    listed = site_ids.SiteSet.of(site_ids.id_series(ids[::2]))
    assert listed.holds(site_ids.id_series(ids)).tolist() == [True, False, True, False, True]
