import numpy as np

import whichway as ww


def test_candidates_are_adjusted_for_the_factors_of_the_whole_matrix(files):
    whole = ww.run(files.confounded_study()).sites
    chosen = ww.run(files.confounded_study(genes='candidates = ["C"]'))
    structure = chosen.record["phenotypes"]["bp"]["structure"]
    assert (chosen.site_count, structure["sites"], structure["factors"]) == (12, 600, 2)
    np.testing.assert_allclose(chosen.sites["p"], whole["p"].sel(site=chosen.sites["site"]))
