"""How the numbers of the table of hits came about."""

from enum import StrEnum

from whichway_core import Fact


class OutcomeModel(StrEnum):
    LINEAR = "linear regression"
    LOGISTIC = "logistic regression"
    CONDITIONAL = "conditional logistic regression within the matched sets"
    COX = "Cox regression"


class OutcomesFitted(Fact):
    model: OutcomeModel
    has_groups: bool
    has_factors: bool
    penalised: bool
    paragraph = "association"

    @property
    def method(self) -> str:
        text = (
            "Each significant site was then taken as the predictor in a {model} with the same "
            "covariates"
        )
        if self.has_factors:
            is_capped = self.model is not OutcomeModel.LINEAR
            text += " and hidden factors" + is_capped * " (while each column had ten events)"
        text += ", to give its effect per standard deviation with a Wald interval"
        text += ", allowing for the groups." if self.has_groups else "."
        return text + self.penalised * (
            " Where a site separated the outcomes completely, each standardised coefficient was "
            "given a normal prior with a standard deviation of 2.5."
        )
