import gzip

import pytest

from whichway.study.load import load_genes


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        data = text.encode()
        (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return tmp_path / name

    return write


@pytest.fixture
def pairs():
    """The (site, gene) pairs that a gene file gives, each of which must come once."""

    def pairs(path, sites=None, **options):
        table = load_genes(path, sites, **options).dropna(subset="gene")
        found = list(zip(table["site"], table["gene"], strict=True))
        assert len(found) == len(set(found))
        return set(found)

    return pairs
