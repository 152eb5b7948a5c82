import numpy as np
import pandas as pd
import pyarrow as pa

from whichway.results import table_files


def test_text_keeps_its_order_on_many_threads(tmp_path, monkeypatch, rng):
    monkeypatch.setattr(table_files, "ROWS_A_THREAD", 7)
    table = pa.table({"site": [f"cg{k}" for k in range(300)], "p": rng.random(300)})
    pieces = [table[:0], pa.concat_tables([table[:0], table[:10], table[10:250]]), table[250:]]
    table_files.write_table(iter(pieces), tmp_path / "sites", with_tsv=True, threads=4)
    written = pd.read_csv(tmp_path / "sites.tsv", sep="\t")
    assert written["site"].tolist() == table["site"].to_pylist()
    np.testing.assert_allclose(written["p"], table["p"], rtol=1e-12)
