import numpy as np
import pytest

import whichway as ww


@pytest.mark.parametrize("statistic", ["linear", "moderated"])
def test_candidates_get_the_factors_and_the_prior_of_the_whole_matrix(files, statistic):
    whole = ww.run(files.confounded_study(statistic=statistic)).sites
    chosen = ww.run(files.confounded_study(genes='candidates = ["C"]', statistic=statistic))
    structure = chosen.record["phenotypes"]["bp"]["structure"]
    assert (chosen.site_count, structure["sites"], structure["factors"]) == (
        12,
        541,
        2,
    )  # One site a gene.
    np.testing.assert_allclose(chosen.sites["p"], whole["p"].sel(site=chosen.sites["site"]))
