import numpy as np

from whichway_builtins.direction.noise_evidence import NoiseShape
from whichway_builtins.direction.noise_shape.call import judge
from whichway_core import Block, Covariates, Phenotype, Problem, Question


def replicated(xs, y, copies, rng):
    groups = np.repeat(np.arange(len(y)), copies)
    values = xs[:, groups] + 0.2 * rng.normal(size=(len(xs), len(groups)))
    covariates = Covariates(np.empty((len(groups), 0)), groups=groups)
    return Block.of(values), Problem(Phenotype(y[groups]), covariates)


def test_a_second_sample_of_each_person_settles_a_close_call():
    rng = np.random.default_rng(0)
    y = rng.uniform(0, 3, 150)
    block, problem = replicated(np.exp(y) + 2 * rng.normal(size=(40, 150)), y, 2, rng)
    supports = NoiseShape().weigh(Question(block, problem)).supports
    assert set(supports) <= {"", "y_to_x"}
    assert np.sum(supports == "y_to_x") > np.sum(judge(block, problem)["call"] == "y_to_x") + 3


def test_further_copies_add_nothing():
    rng = np.random.default_rng(0)
    y = rng.uniform(0, 3, 150)
    block, problem = replicated(np.exp(y) + 2 * rng.normal(size=(20, 150)), y, 6, rng)
    two = np.flatnonzero(np.arange(900) % 6 < 2)
    fewer = Problem(Phenotype(problem.y.values[two]), problem.covariates.take(two))
    found, expected = (
        NoiseShape().weigh(Question(*one))
        for one in ((block, problem), (Block.of(block.values[:, two]), fewer))
    )
    assert list(found.reason) == list(expected.reason)
