"""Sites of grouped samples, rebuilt from ranks so that all have one null.

Under the null, every order of the groups' means is as likely, and so is every order within a
group, however much or little the groups differ in mean or in spread. A site that is rebuilt from
those orders alone has lost every trace of its own intraclass correlation.
"""

import numpy as np

from whichway_builtins.numerics.ordering import Ordering, order_rows
from whichway_builtins.numerics.projection import projection_of
from whichway_core import Covariates, Floats, Phenotype
from whichway_numerics.basis import orthonormal
from whichway_numerics.groups import Grouping
from whichway_numerics.ranks import normal_scores
from whichway_numerics.residuals import Regression


class Layers:
    """For a phenotype `of_groups`, with one value in each, the order within them is left out."""

    def __init__(self, covariates: Covariates, grouping: Grouping, y: Phenotype) -> None:
        self.grouping, self.split = grouping, grouping.split(covariates.smooth)
        self.of_groups = grouping.constant_within(y.values)
        self.projection = projection_of(covariates)
        predictors = grouping.spread_predictors(self.split, covariates.noise)[1]
        self.between = Regression(orthonormal(predictors))
        self.within = covariates.regression()
        self.scores_within = np.concatenate([normal_scores(int(size)) for size in grouping.sizes])

    def rebuilt(self, ordering: Ordering) -> Floats:
        """(sites × n) complete values, as independent normal ones would be on average."""
        grouping, codes = self.grouping, self.grouping.codes
        values = self.projection.residuals(ordering.scores(), ordering).astype(np.float64)
        means, counts = grouping.observed_means(values)
        means[counts == 0] = np.nan
        # A sample that is alone in its group has no place in it, like one that is missing.
        deviations = np.where(counts[:, codes] > 1, values - means[:, codes], np.nan)
        standard = _levelled(means / _scatter_of_means(means, deviations, counts), self.between)
        of_means = np.empty(means.shape)
        by_mean = order_rows(standard, ordering.keys).completed()
        np.put_along_axis(of_means, by_mean, normal_scores(len(grouping.sizes)), axis=1)
        if self.of_groups:
            return of_means[:, codes]
        by_deviation = order_rows(_levelled(deviations, self.within), ordering.keys).completed()
        by_group = np.argsort(codes[by_deviation], axis=1, kind="stable")
        own = np.empty(values.shape)
        places = np.take_along_axis(by_deviation, by_group, axis=1)
        np.put_along_axis(own, places, self.scores_within, axis=1)
        rebuilt: Floats = own + (of_means / np.sqrt(grouping.sizes))[:, codes]
        return rebuilt


def _scatter_of_means(means: Floats, deviations: Floats, counts: Floats) -> Floats:
    """Each mean's standard deviation: a small group's is larger, by the scatter within groups."""
    freedom = np.maximum(counts - 1, 0).sum(axis=1, keepdims=True)
    within = np.nansum(deviations**2, axis=1, keepdims=True) / np.maximum(freedom, 1)
    error = within / np.maximum(counts, 1)
    between = np.maximum(np.nanmean(means**2 - error, axis=1, keepdims=True), 0)
    scatter: Floats = np.sqrt(between + error + 1e-12)
    return scatter


def _levelled(residuals: Floats, regression: Regression) -> Floats:
    """Residuals over their predicted spread. In that prediction, a gap has the typical size."""
    missing = np.isnan(residuals)
    counts = np.maximum((~missing).sum(axis=1, keepdims=True), 1)
    typical = np.nansum(np.abs(residuals), axis=1, keepdims=True) / counts
    return residuals / regression.scale(np.where(missing, typical, residuals))
