import pickle
from dataclasses import dataclass
from importlib.metadata import EntryPoint
from types import SimpleNamespace

import numpy as np
import pytest

import whichway as ww
from whichway_core import loading


@ww.statistic(ww.Trait.DEPENDENCE)
def abs_r(x, y):
    return abs(np.corrcoef(x, y)[0, 1])


@dataclass(frozen=True)
class Power:
    exponent: int = 1
    name = "power"

    def combine(self, groups):
        return self.exponent * np.maximum.reduceat(groups.log_p, groups.starts)


def test_a_registry_keeps_its_plugins_to_itself():
    assert ww.Registry([abs_r]).statistics.get("abs_r") is abs_r
    assert "abs_r" not in ww.Registry().statistics.plugins


def test_a_decorated_function_stays_callable_and_pickles():
    x, y = np.arange(9.0), np.arange(9.0) ** 2
    assert pickle.loads(pickle.dumps(abs_r))(x, y) == abs_r(x, y) == np.corrcoef(x, y)[0, 1]


def test_options_are_the_fields_and_are_checked():
    combiners = ww.Registry([Power()]).combiners
    assert combiners.get({"name": "power", "exponent": 3}) == Power(3)
    with pytest.raises(ww.InputError, match="Did you mean 'exponent'"):
        combiners.get({"name": "power", "exponant": 3})
    with pytest.raises(ww.InputError, match="valid integer"):
        combiners.get({"name": "power", "exponent": "many"})


def test_a_misspelt_name_gets_a_suggestion():
    with pytest.raises(ww.InputError, match="Did you mean 'spectral'"):
        ww.Registry().statistics.get("spectrl")


def test_a_taken_name_is_refused():
    @ww.statistic(ww.Trait.DEPENDENCE)
    def linear(x, y):
        return 0.0

    with pytest.raises(ww.PluginError, match=r"Both whichway_builtins and .* 'linear'"):
        ww.Registry([linear])


def test_a_misspelt_hook_is_refused():
    provider = SimpleNamespace(whichway_statistic=ww.hookimpl(lambda: [abs_r]))
    with pytest.raises(ww.PluginError, match="whichway_statistic"):
        ww.Registry([provider])


def test_a_broken_file_is_reported_with_its_line(tmp_path):
    (tmp_path / "mine.py").write_text("import whichway\n1 / 0\n")
    with pytest.raises(ww.PluginError, match=r"mine\.py, line 2: .*ZeroDivisionError"):
        ww.Registry([tmp_path / "mine.py"])


def test_a_broken_package_does_not_hide_the_others(monkeypatch):
    points = [
        EntryPoint("a", "no_such_package", "whichway"),
        *loading.entry_points(group="whichway"),
    ]
    monkeypatch.setattr(loading, "entry_points", lambda group: points)
    registry = ww.Registry()
    assert registry.statistics.get("spectral").name == "spectral"
    with pytest.raises(ww.InputError, match="no_such_package"):
        registry.statistics.get("theirs")


def test_a_wrong_pairing_names_a_valid_one():
    with pytest.raises(ww.InputError, match=r"DEPENDENCE.*'bootstrap'"):
        ww.infer(None, None, "t_tanh", "permutation")


@pytest.mark.parametrize(
    "body", ["sys.exit()", "@whichway.hookimpl\ndef whichway_evidence():\n    sys.exit(3)"]
)
def test_a_plugin_cannot_end_the_program(tmp_path, body):
    (tmp_path / "mine.py").write_text(f"import sys, whichway\n{body}\n")
    with pytest.raises(ww.PluginError, match=r"mine\.py.*(sys\.exit|SystemExit)"):
        ww.Registry([tmp_path / "mine.py"])
