"""Simulated pairs for direction_accuracy.py. Each family draws one (cause, effect)."""

from functools import partial

import numpy as np
from scipy.special import expit

N = 500
NON_GAUSSIAN = (
    lambda rng, n: rng.uniform(size=n),
    lambda rng, n: rng.laplace(size=n),
    lambda rng, n: rng.exponential(size=n),
    lambda rng, n: rng.standard_t(5, n),
    lambda rng, n: rng.gamma(3, size=n),
    lambda rng, n: rng.lognormal(0, 0.6, n),
    lambda rng, n: rng.choice([-1.0, 1.0], n) + 0.5 * rng.normal(size=n),
)


def standard(values):
    return (values - values.mean()) / values.std()


def mix(rng, cause, noise, low=0.25, high=0.7):
    rho = rng.uniform(low, high) * rng.choice([-1, 1])
    return rho * standard(cause) + np.sqrt(1 - rho**2) * standard(noise)


def shape(rng):
    return NON_GAUSSIAN[rng.integers(len(NON_GAUSSIAN))]


def gaussian(rng, n=N):
    cause = rng.normal(size=n)
    return cause, mix(rng, cause, rng.normal(size=n), high=0.95)


def logistic(rng, values):
    return expit(rng.uniform(-2, 2) + rng.uniform(0.3, 1.5) * values)


def exponential(rng, values):
    return np.exp(rng.uniform(0.3, 1.2) * values)


def rounded(rng, values):
    return np.round(rng.uniform(2, 15) * values)


def floored(rng, values):
    return np.maximum(values, rng.uniform(-2.2, -0.5))


def seen_through(curve, family=gaussian):
    """The family, with the cause, the effect or both passed through the curve."""

    def draw(rng):
        cause, effect = family(rng)
        which = rng.integers(3)
        return (
            cause if which == 0 else curve(rng, cause),
            effect if which == 1 else curve(rng, effect),
        )

    return draw


def linear(rng, n=N):
    draw = shape(rng)
    cause = standard(draw(rng, n))
    return cause, mix(rng, cause, draw(rng, n))


def linear_mixed(rng):
    cause = standard(shape(rng)(rng, N))
    return cause, mix(rng, cause, shape(rng)(rng, N))


def measurement_error(rng):
    return tuple(v + rng.uniform(0, 0.7) * rng.normal(size=N) for v in linear(rng))


def common_cause(rng):
    draw = shape(rng)
    hidden = draw(rng, N)
    return tuple(mix(rng, hidden, draw(rng, N), 0.5, 0.85) for _ in range(2))


def common_cause_mixed(rng):
    hidden = shape(rng)(rng, N)
    return tuple(mix(rng, hidden, shape(rng)(rng, N), 0.5, 0.85) for _ in range(2))


def with_covariates(family, curve=lambda rng, values: values):
    """Age and sex act on both variables, before the curve does; they come third."""

    def draw(rng):
        age, sex = rng.uniform(20, 80, N), rng.integers(2, size=N)

        def shifted(values):
            return values + rng.normal(0, 1) * standard(age) + rng.normal(0, 2) * (sex - 0.5)

        pair = seen_through(curve, lambda rng: map(shifted, family(rng)))(rng)
        return (*pair, np.column_stack([age, sex]))

    return draw


def wave(rng, *inputs, length=1.0):
    """A draw from a Gaussian process with a squared-exponential kernel."""
    frequencies = rng.normal(size=(len(inputs), 60)) / np.reshape(length, (-1, 1))
    phases = np.column_stack(inputs) @ frequencies + rng.uniform(0, 2 * np.pi, 60)
    return np.cos(phases) @ rng.normal(size=60) / np.sqrt(30)


def sigmoid(rng, values):
    inner = rng.choice([-1, 1]) * rng.uniform(0.5, 2) * (values + rng.uniform(-2, 2))
    return (1 + rng.exponential(0.25)) * inner / (1 + np.abs(inner))


def warped(rng, n):
    """A random smooth density."""
    values = np.sort(rng.normal(size=n))
    slopes = np.exp(wave(rng, values, length=rng.gamma(5, 0.2)))
    return rng.permutation(standard(np.cumsum(slopes * np.diff(values, prepend=values[0]))))


def sigmoid_additive(rng, n=1000):
    cause = rng.normal(0, rng.uniform(1, 1.4), n)
    return cause, sigmoid(rng, cause) + rng.uniform(0.2, 0.28) * rng.normal(size=n)


def sigmoid_location_scale(rng, n=1000):
    cause = rng.normal(0, rng.uniform(1, 1.4), n)
    mean = sigmoid(rng, cause)
    return cause, mean + (mean - mean.min()) * rng.uniform(0.2, 0.28) * rng.normal(size=n)


def multiplicative(rng, n=N):
    cause = warped(rng, n)
    return cause, np.exp(0.7 * wave(rng, cause, length=1.5)) * rng.gamma(8, size=n)


def post_nonlinear(rng, n=N):
    cause = warped(rng, n)
    inner = standard(wave(rng, cause, length=1.5)) + rng.uniform(0.2, 0.7) * rng.normal(size=n)
    return cause, (logistic, exponential)[rng.integers(2)](rng, inner)


def process(rng, n=1000, noise=1.0, confounded=False):
    """Cause and noise enter one random smooth function, and both variables carry error."""
    cause, inputs, lengths = warped(rng, n), [warped(rng, n)], [rng.gamma(2, 15) / noise]
    if confounded:
        inputs.append(warped(rng, n))
        lengths.append(rng.gamma(2, 15))
        cause = standard(wave(rng, cause, inputs[1], length=rng.gamma(2, [1.5, 15])))
    effect = standard(wave(rng, cause, *inputs, length=[rng.gamma(2, 1.5), *lengths]))
    return tuple(v + noise * rng.gamma(2, 0.1) * rng.normal(size=n) for v in (cause, effect))


def untidy(rng):
    """A curved relation at any sample size, rounded, with 1% gross errors."""
    n = int(np.exp(rng.uniform(np.log(100), np.log(5000))))
    cause = warped(rng, n)
    spread = rng.uniform(0.2, 0.8) * np.exp(0.3 * wave(rng, cause, length=2))
    effect = standard(wave(rng, cause, length=2)) + spread * standard(shape(rng)(rng, n))
    return tuple(
        np.round(rng.uniform(3, 30) * (v + (rng.random(n) < 0.01) * rng.normal(0, 6, n)))
        for v in (cause, effect)
    )


def with_outliers(rng):
    return tuple(v + (rng.random(N) < 0.01) * rng.normal(0, 6, N) for v in linear(rng))


def unequal_common_cause(rng):
    draw = shape(rng)
    hidden = draw(rng, N)
    return tuple(mix(rng, hidden, draw(rng, N), 0.4, 0.95) for _ in range(2))


def read_counts(rng):
    """Methylation that drifts with log age, as the share of some 60 sequencing reads."""
    age = rng.uniform(1, 90, N)
    level = expit(rng.uniform(0.3, 0.8) * standard(np.log(age)) + rng.normal(0, 0.3, N))
    depth = rng.poisson(60, N)
    return age, rng.binomial(depth, level) / depth


def two_states(rng):
    cause = rng.choice([rng.normal(size=N), standard(rng.gamma(4, size=N))])
    is_on = rng.random(N) < expit(rng.uniform(0.7, 2) * cause)
    return cause, np.where(is_on, 0.8, 0.2) + rng.normal(0, 0.06, N)


def epimutations(rng):
    cause = rng.choice([rng.normal(size=N), standard(rng.gamma(4, size=N))])
    is_raised = rng.random(N) < expit(rng.uniform(0.7, 2) * cause - 2)
    return cause, expit(rng.normal(-3, 0.3, N) + is_raised * rng.uniform(1, 4, N))


def noisy_cause(rng):
    cause, effect = linear(rng)
    return cause + rng.normal(0, rng.uniform(0.5, 1) * cause.std(), N), effect


def gaussian_noise(rng):
    cause = shape(rng)(rng, N)
    return cause, mix(rng, cause, rng.normal(size=N))


def polynomial(rng):
    cause = standard(shape(rng)(rng, N))
    bounded = np.tanh(cause / 2)
    signal = np.polynomial.polynomial.polyval(2 * bounded, rng.normal(size=4))
    return cause, mix(rng, signal, shape(rng)(rng, N), 0.5, 0.9)


def network(rng):
    """Cause and noise pass together through a small random neural network."""
    cause = rng.normal(rng.normal(0, 1.5, 4)[rng.integers(4, size=N)], 0.7)
    inputs = np.column_stack([standard(cause), 0.4 * rng.normal(size=N), np.ones(N)])
    return cause, np.tanh(inputs @ rng.normal(size=(3, 10))) @ rng.normal(size=10)


def dose_response(rng):
    dose = rng.lognormal(0, 0.8, N)
    return dose, dose / (dose + rng.uniform(0.5, 2)) * 100 + rng.uniform(4, 15) * rng.normal(size=N)


def saturating(curve, n=N, inner=lambda rng, n: rng.normal(size=n)):
    """The cause and some noise pass through the curve, and the effect is measured with error."""

    def draw(rng):
        causes = rng.normal(size=n), rng.uniform(size=n), rng.gamma(4, size=n), rng.standard_t(5, n)
        cause = standard(causes[rng.integers(len(causes))])
        level = cause + rng.uniform(0.3, 1.2) * standard(inner(rng, n))
        return cause, curve(rng, level) + rng.uniform(0.02, 0.2) * rng.normal(size=n)

    return draw


def s_curve(rng, values):
    return np.tanh(rng.uniform(0.7, 2.5) * (values + rng.uniform(-1, 1)))


def cap(rng, values):
    return np.clip(values, -rng.uniform(0.5, 3), rng.uniform(0, 1.5))


WITH_DIRECTION = {
    "linear, non-Gaussian": linear,
    "linear, unlike shapes": linear_mixed,
    "linear, with covariates": with_covariates(linear),
    "linear, measurement error": measurement_error,
    "linear, 1% outliers": with_outliers,
    "linear, logistic scale": seen_through(logistic, linear),
    "sigmoid, additive": sigmoid_additive,
    "sigmoid, location-scale": sigmoid_location_scale,
    "multiplicative": multiplicative,
    "post-nonlinear": post_nonlinear,
    "random function": process,
    "random function, low noise": partial(process, noise=0.1),
    "random function, confounded": partial(process, confounded=True),
    "rounded, outliers, n 100–5,000": untidy,
    "odds of a two-state site": two_states,
    "odds of an epimutation": epimutations,
    "saturating, S-shaped": saturating(s_curve),
    "saturating, S-shaped, n = 2,000": saturating(s_curve, 2000),
    "saturating, capped": saturating(cap),
    "saturating, capped, n = 2,000": saturating(cap, 2000),
    "saturating, non-Gaussian noise †": saturating(
        s_curve, inner=lambda rng, n: shape(rng)(rng, n)
    ),
    "linear, error in the cause alone": noisy_cause,
    "linear, Gaussian noise": gaussian_noise,
    "polynomial": polynomial,
    "neural network †": network,
    "dose and response †": dose_response,
    "age and read counts": read_counts,
}
WITHOUT_DIRECTION = {
    "Gaussian": gaussian,
    "Gaussian, logistic scale": seen_through(logistic),
    "Gaussian, exponential scale": seen_through(exponential),
    "Gaussian, rounded": seen_through(rounded),
    "Gaussian, with a floor": seen_through(floored),
    "Gaussian, covariates": with_covariates(gaussian),
    "Gaussian, covariates, logistic scale": with_covariates(gaussian, logistic),
    "Gaussian, covariates, exponential scale": with_covariates(gaussian, exponential),
    "hidden cause, loadings 0.5–0.85": common_cause,
    "hidden cause, unlike shapes": common_cause_mixed,
    "hidden cause, loadings 0.4–0.95": unequal_common_cause,
}
