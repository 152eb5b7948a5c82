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


def test_text_is_quoted_wherever_r_would_split_it_or_stop(tmp_path):
    names = ["+-+", "Crohn's", "#1", "a b", 'say "B"', "", None, "plain"]
    table = pa.table({"=a b": pa.array(names).dictionary_encode(), "p": [-0.5, None] * 4})
    table_files.write_tsv(table.append_column("used", [[True, False] * 4]), tmp_path / "t.tsv")
    assert (tmp_path / "t.tsv").read_text().splitlines() == [
        '"\'=a b"\tp\tused',
        '"\'+-+"\t-0.5\tTRUE',
        '"Crohn\'s"\t""\tFALSE',
        '"#1"\t-0.5\tTRUE',
        '"a b"\t""\tFALSE',
        '"say ""B"""\t-0.5\tTRUE',
        '""\t""\tFALSE',
        '""\t-0.5\tTRUE',
        'plain\t""\tFALSE',
    ]
    read = pd.read_csv(tmp_path / "t.tsv", sep="\t")
    assert read.iloc[1:5, 0].tolist() == names[1:5]
    assert (read["p"].sum(), read["used"].dtype) == (-2, bool)
