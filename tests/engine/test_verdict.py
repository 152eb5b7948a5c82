from dataclasses import dataclass

import numpy as np
import pytest
from statsmodels.stats.multitest import multipletests

from whichway.engine.verdict import Answer, ask, decide, judge
from whichway_core import (
    Block,
    Claims,
    Covariates,
    Instrument,
    Needs,
    Phenotype,
    PluginError,
    Problem,
    Question,
)


@dataclass
class Says:
    name: str
    supports: object = ""
    rules_out: object = ""
    p: object = None
    columns: tuple = ()
    fooled_by_markers: bool = False
    needs: Needs = Needs.NOTHING
    leans: object = ""
    to_settle: str = ""
    effect: float | None = None

    def weigh(self, question):
        def each(value):
            return np.broadcast_to(value, len(question.x))

        own = {name: each(7.0) for name in self.columns}
        p = None if self.p is None else each(self.p)
        if self.effect is not None:
            own |= {"causal_effect": each(self.effect), "causal_effect_unit": each("{y} per {x}")}
        texts = (f"{self.name} spoke", self.supports, self.rules_out)
        return Claims(*map(each, texts), p, own, each(self.leans), each(self.to_settle))


def question(rows=1, **inputs):
    problem = Problem(Phenotype(np.arange(5.0)), Covariates.none(5))
    return Question(Block.of(np.zeros((rows, 5))), problem, **inputs)


def verdict(*evidence, rows=1, **options):
    return decide([Answer.of(one, ask(one, question(rows))) for one in evidence], rows, **options)


def grades(columns):
    return tuple(columns[name][0] for name in ("call", "leans", "ruled_out"))


def first(columns):
    return tuple(columns[name][0] for name in ("call", "ruled_out", "basis", "reason"))


def test_support_makes_a_call_and_rules_out_the_reverse():
    found = verdict(Says("a"), Says("b", supports="x_to_y"))
    assert first(found) == ("x_to_y", "y_to_x", "b", "b spoke")


def test_ruling_out_one_arrow_never_calls_the_other():
    found = verdict(Says("a"), Says("b", rules_out="x_to_y"))
    assert first(found) == ("undetermined", "x_to_y", "b", "a spoke; b spoke")


def test_two_kinds_can_rule_out_both():
    found = verdict(Says("a", rules_out="y_to_x"), Says("b", rules_out="x_to_y"))
    assert first(found)[:3] == ("undetermined", "both", "a; b")


@pytest.mark.parametrize(
    ("other", "side"),
    [({"supports": "y_to_x"}, "for y_to_x"), ({"rules_out": "x_to_y"}, "against x_to_y")],
)
def test_a_conflict_is_undetermined_and_gives_both_sides(other, side):
    found = verdict(Says("a", supports="x_to_y"), Says("b", **other))
    reason = f"evidence conflicts; a: for x_to_y; b: {side}"
    assert first(found) == ("undetermined", "", "a; b", reason)


def test_in_a_scan_evidence_that_markers_fool_only_leans_and_rules_out_the_reverse():
    shape = Says("a", supports="x_to_y", fooled_by_markers=True)
    assert first(verdict(shape))[0] == "x_to_y"
    alone = first(verdict(shape, markers_likely=True))
    assert alone == ("undetermined", "y_to_x", "a", "a spoke; could be a common cause")
    backed = verdict(shape, Says("b", supports="x_to_y"), markers_likely=True)
    assert first(backed) == ("x_to_y", "y_to_x", "a; b", "a spoke; b spoke")
    bystander = verdict(shape, Says("b", rules_out="x_to_y"), markers_likely=True)
    assert first(bystander)[:2] == ("undetermined", "both")
    reverse = Says("a", supports="y_to_x", fooled_by_markers=True)
    found = verdict(reverse, markers_likely=True)
    assert grades(found) == ("undetermined", "y_to_x", "x_to_y")


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ({}, ("undetermined", "x_to_y", "")),
        ({"leans": "x_to_y"}, ("undetermined", "x_to_y", "")),
        ({"rules_out": "y_to_x"}, ("undetermined", "x_to_y", "y_to_x")),
        ({"rules_out": "x_to_y"}, ("undetermined", "", "x_to_y")),
        ({"leans": "y_to_x", "rules_out": "x_to_y"}, ("undetermined", "", "")),
        ({"supports": "x_to_y"}, ("x_to_y", "x_to_y", "y_to_x")),
        ({"supports": "y_to_x"}, ("undetermined", "", "")),
    ],
)
def test_a_lean_makes_no_call_yields_to_an_exclusion_and_stops_the_opposite_call(other, expected):
    assert grades(verdict(Says("a", leans="x_to_y"), Says("b", **other))) == expected


def test_a_lean_is_held_to_the_false_discovery_rate():
    found = verdict(Says("a", leans="x_to_y", p=[0.001, 0.2]), rows=2)
    assert list(found["leans"]) == ["x_to_y", ""]
    assert found["to_settle"][1] == "more samples"


def test_only_a_row_without_a_call_says_what_would_settle_its_open_arrows():
    lacking = {"x_to_y": "a lever on {x}", "y_to_x": "a lever on {y}"}
    said = Says("a", ["", "", "x_to_y"], ["", "x_to_y", ""], to_settle="time")
    assert list(verdict(said, rows=3, lacking=lacking)["to_settle"]) == [
        "time; a lever on x; a lever on y",
        "time; a lever on y",
        "",
    ]


def test_the_effect_is_that_of_the_evidence_for_the_arrow_and_none_once_it_is_ruled_out():
    second = Says("b", ["", "x_to_y", "y_to_x", ""], ["", "", "", "x_to_y"], effect=2.0)
    found = verdict(Says("a", effect=1.0), second, rows=4)
    np.testing.assert_array_equal(found["causal_effect"], [1, 2, np.nan, np.nan])
    assert list(found["causal_effect_unit"]) == ["y per x", "y per x", "", ""]


def test_many_sound_exclusions_do_not_pay_for_a_doubtful_arrow():
    p = np.array([0.005, 1e-5, np.nan, *[1e-9] * 97])
    supports = ["x_to_y"] * 2 + [""] * 98
    found = verdict(Says("a", supports, [""] * 3 + ["x_to_y"] * 97, p), rows=100)
    assert list(found["call"][:2]) == ["undetermined", "x_to_y"]
    assert found["reason"][0] == "could be chance among the hits"
    assert (found["ruled_out"][3:] == "x_to_y").all()
    expected = multipletests([0.005, 1e-5, *[1] * 97], method="fdr_bh")[1]
    assert found["a_q"][:2] == pytest.approx(expected[:2])


def test_a_plugins_columns_never_replace_ours_or_anothers():
    evidence = Says("a", "x_to_y", columns=("call", "site", "reason", "mine"))
    found = verdict(evidence, Says("b", columns=("mine",)), taken=["site"])
    assert (found["call"][0], found["a_reason"][0]) == ("x_to_y", "a spoke")
    assert "site" not in found
    for name in ("a_call", "a_site", "a_a_reason", "mine", "b_mine"):
        assert found[name][0] == 7


def test_evidence_is_asked_only_with_its_inputs():
    evidence = [Says("a", "y_to_x", needs=Needs.INSTRUMENTS_Y)]
    assert judge(evidence, question())["reason"][0] == "no evidence to weigh"
    given = question(instruments_y=Instrument(np.ones((5, 1))))
    assert judge(evidence, given)["call"][0] == "y_to_x"


@pytest.mark.parametrize("fault", [{"supports": "forward"}, {"p": 2.0}, {"rules_out": ["", ""]}])
def test_a_faulty_answer_names_its_plugin(fault):
    with pytest.raises(PluginError, match="The evidence 'a' failed"):
        verdict(Says("a", **fault))
