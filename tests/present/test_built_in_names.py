import ast
from pathlib import Path

import whichway
from whichway_core import Registry

ADAPTER = Path(whichway.__file__).parent
ALLOWED = {
    "engine/defaults.py": None,
    # The name that results of the released format hold, which no later default may change.
    "results/migration.py": {"linear"},
}


def test_the_adapter_names_built_ins_only_as_defaults():
    registry = Registry()
    catalogues = registry.statistics, registry.inferences, registry.combiners, registry.evidence
    built_in = {
        name
        for catalogue in catalogues
        for name, origin in catalogue.origins.items()
        if origin == "whichway_builtins"
    }
    # These are also the public names of two inputs, and of a correction that is no plugin.
    built_in -= {"instruments_x", "instruments_y", "bonferroni"}
    assert {"spectral", "permutation", "cauchy", "noise_shape"} <= built_in
    offenders = {}
    for path in ADAPTER.rglob("*.py"):
        name = path.relative_to(ADAPTER).as_posix()
        nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        named = built_in & {node.value for node in nodes if isinstance(node, ast.Constant)}
        allowed = ALLOWED.get(name, set())
        if allowed is not None and named - allowed:
            offenders[name] = named - allowed
    assert not offenders
