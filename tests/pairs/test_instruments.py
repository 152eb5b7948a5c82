import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import whichway as ww
from whichway.cli import app

N = 1000


@pytest.fixture
def trial(rng):
    """Gaussian, so that only the instruments can tell that the dose is the cause."""
    arm, variant = rng.choice(["placebo", "low", "high"], N), rng.binomial(2, 0.3, N)
    dose = (arm == "low") + 2.0 * (arm == "high") + 0.5 * variant + rng.normal(size=N)
    columns = {"arm": arm, "variant": variant, "dose": dose}
    return pd.DataFrame(columns | {"response": 0.5 * dose + rng.normal(size=N)})


def test_several_columns_are_one_instrument_and_give_two_stage_least_squares(trial):
    assert ww.direction(trial.dose, trial.response).call == "undetermined"
    found = ww.direction(trial.dose, trial.response, instruments_x=trial[["arm", "variant"]])
    assert (found.call, found.ruled_out, found.basis) == ("x_to_y", "y_to_x", "instruments_x")
    design = pd.get_dummies(trial[["arm", "variant"]]).to_numpy(float)
    predicted = design @ np.linalg.lstsq(design, trial.dose)[0]
    assert found.causal_effect == pytest.approx(np.polyfit(predicted, trial.response, 1)[0])

    mirrored = ww.direction(trial.response, trial.dose, instruments_y=trial[["arm", "variant"]])
    assert (mirrored.call, mirrored.basis) == ("y_to_x", "instruments_y")
    assert mirrored.reverse_effect == pytest.approx(found.causal_effect)


def test_instruments_are_aligned_by_label_and_their_gaps_cost_only_themselves(trial):
    arm = trial.arm.iloc[100:].sample(frac=1, random_state=0)
    found = ww.direction(trial.dose, trial.response, instruments_x=arm)
    rest = trial.iloc[100:]
    alone = ww.direction(rest.dose, rest.response, instruments_x=rest.arm)
    assert (found.n, found.instruments_x_n) == (N, N - 100)
    assert found.causal_effect == pytest.approx(alone.causal_effect)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (lambda t: {"instruments_x": t.dose}, "same column"),
        (lambda t: {"instruments_x": t.variant, "instruments_y": t.variant}, "same column"),
        (lambda t: {"instruments_x": t.variant, "covariates": t[["variant"]]}, "same column"),
        (lambda t: {"instruments_x": ["variant"]}, "not by name"),
        (lambda t: {"instruments_x": np.ones(10)}, "Unequal lengths"),
        (lambda t: {"instruments_x": [f"person {i}" for i in range(N)]}, "1000 levels"),
    ],
)
def test_what_cannot_be_an_instrument_is_refused(trial, arguments, message):
    with pytest.raises(ww.InputError, match=message):
        ww.direction(trial.dose, trial.response, **arguments(trial))


def test_the_command_keeps_each_instrument_with_its_variable(tmp_path, trial):
    # A column of words becomes y, and takes its instruments along.
    trial["dose"] = np.where(trial.dose > 1.3, "much", "little")
    trial["response"] += 1.0 * (trial.dose == "much")
    trial.to_csv(path := tmp_path / "t.csv", index=False)
    line = ["pair", str(path), "dose", "response", "--instruments-x", "arm,variant"]
    output = CliRunner().invoke(app, line).output
    assert "Which way?  dose → response" in output
    assert "basis: instruments of dose" in output
    assert "effect on response" in output
