import os
import subprocess
import sys

KERNEL = """
import math
import sys

import numpy as np

from whichway_numerics.compiled import compiled_allocating


@compiled_allocating
def factorials(count):
    found = np.empty(count)
    for k in range(count):
        found[k] = math.exp(math.lgamma(k + 1))
    return found


print(round(factorials(6).sum()), "numba.np.arraymath" in sys.modules)
"""


def test_a_cached_kernel_runs_without_the_rest_of_numba(tmp_path):
    (script := tmp_path / "kernel.py").write_text(KERNEL)
    cached_here = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}

    def run():
        return subprocess.check_output([sys.executable, script], env=cached_here, text=True).split()

    assert run() == ["154", "True"]
    assert run() == ["154", "False"]
