import pandas as pd
import pytest

from whichway.io.annotation.opening import Glimpse, open_annotation
from whichway.io.annotation.options import GeneOptions
from whichway_core import InputError

SITES = Glimpse("the matrix", pd.Series(["cg00000001"], dtype="str"), 1)
TABLE = "site,gene,chr,pos\ncg00000001,A,1,500\n"


def test_the_sites_build_can_be_stated_but_not_against_the_file(write):
    options = GeneOptions(build="GRCh37")
    annotation, record = open_annotation(write("genes.csv", TABLE), None, options, SITES)
    assert record["build"] == "hg19"
    assert annotation(SITES.sites)["pos"].tolist() == [500]
    with pytest.raises(InputError, match=r"build is hg19, but .* are for hg38"):
        open_annotation(write("genes_hg38.csv", TABLE), None, options, SITES)
