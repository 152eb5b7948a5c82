import numpy as np
import pytest

from whichway.engine.default_statistic import ranks_lose_much
from whichway_core import Covariates, Phenotype


@pytest.mark.parametrize(
    ("n", "curved", "missing", "expected"),
    [(6, 0, 0, True), (80, 0, 0, False), (80, 0, 0.3, True), (80, 3, 0, True), (200, 8, 0, False)],
)
def test_gaps_and_covariates_make_a_study_smaller(rng, n, curved, missing, expected):
    covariates = Covariates(rng.normal(size=(n, curved)))
    assert ranks_lose_much(Phenotype(rng.normal(size=n)), covariates, missing) is expected


def test_a_phenotype_of_the_person_counts_people_and_one_of_the_visit_counts_visits(rng):
    people, visits = np.divmod(np.arange(200), 10)
    covariates = Covariates(np.empty((200, 0)), groups=people)
    assert ranks_lose_much(Phenotype(rng.normal(size=20)[people]), covariates, 0)
    assert not ranks_lose_much(Phenotype(1.0 * visits), covariates, 0)
