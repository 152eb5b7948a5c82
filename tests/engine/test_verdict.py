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

    def weigh(self, question):
        def each(value):
            return np.broadcast_to(value, len(question.x))

        own = {name: each(7.0) for name in self.columns}
        p = None if self.p is None else each(self.p)
        return Claims(each(f"{self.name} spoke"), each(self.supports), each(self.rules_out), p, own)


def question(rows=1, **inputs):
    problem = Problem(Phenotype(np.arange(5.0)), Covariates.none(5))
    return Question(Block.of(np.zeros((rows, 5))), problem, **inputs)


def verdict(*evidence, rows=1, **options):
    return decide([Answer.of(one, ask(one, question(rows))) for one in evidence], rows, **options)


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


def test_in_a_scan_evidence_that_markers_fool_only_rules_out_the_reverse():
    shape = Says("a", supports="x_to_y", fooled_by_markers=True)
    assert first(verdict(shape))[0] == "x_to_y"
    alone = first(verdict(shape, x_may_be_marker=True))
    assert alone == ("undetermined", "y_to_x", "a", "a spoke; could be a common cause")
    backed = verdict(shape, Says("b", supports="x_to_y"), x_may_be_marker=True)
    assert first(backed) == ("x_to_y", "y_to_x", "a; b", "a spoke; b spoke")
    bystander = verdict(shape, Says("b", rules_out="x_to_y"), x_may_be_marker=True)
    assert first(bystander)[:2] == ("undetermined", "both")
    reverse = Says("a", supports="y_to_x", fooled_by_markers=True)
    assert first(verdict(reverse, x_may_be_marker=True))[0] == "y_to_x"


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
