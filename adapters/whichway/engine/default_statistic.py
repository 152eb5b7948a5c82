"""When a study is too small for a test of ranks."""

from whichway_core import Covariates, Phenotype


def ranks_lose_much(y: Phenotype, covariates: Covariates, missing_share: float) -> bool:
    return False
