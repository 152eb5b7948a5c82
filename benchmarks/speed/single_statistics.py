"""Each statistic on one core at n = 500, beside its fastest peer."""

import json
import os
import subprocess
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits
from timing import best, duration, ratio

import whichway as ww
from whichway_core.registry import accepts

PAIRS, N, LARGE_N = 500, 500, 1_000_000
ONE_THREAD = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


def peer_seconds(arguments, x, y):
    if not arguments.peers:
        return {}
    np.savez(arguments.scratch / "pairs.npz", x=x, y=np.broadcast_to(y, x.shape))

    def ask(script):
        line = [
            arguments.peers,
            Path(__file__).parents[1] / script,
            arguments.scratch / "pairs.npz",
        ]
        return json.loads(
            subprocess.run(line, capture_output=True, check=True, env=ONE_THREAD).stdout
        )

    lingam, fastkde = ask("lingam_peer.py"), ask("dmi_peer.py")
    return {
        "t_kernel": ("lingam", lingam["kernel"]["seconds_per_pair"]),
        "t_entropy": ("lingam", lingam["entropy"]["seconds_per_pair"]),
        "mi": ("fastkde", fastkde["seconds_per_pair"]),
    }


def rows(arguments):
    rng = np.random.default_rng(4)
    y, long_y = rng.laplace(size=N), rng.laplace(size=LARGE_N)
    x, long_x = 0.5 * y + rng.uniform(-2, 2, (PAIRS, N)), 0.5 * long_y + rng.uniform(-2, 2, LARGE_N)
    peers = peer_seconds(arguments, x, y)
    with threadpool_limits(1):
        for name, statistic in ww.Registry().statistics.plugins.items():
            if not accepts(statistic, ww.Kind.CONTINUOUS):
                continue
            score = statistic.bind(ww.Phenotype(y), ww.Covariates.none(N))
            batch = best(lambda score=score: score(ww.Block.of(x)), 5) / PAIRS
            single = best(partial(ww.measure, x[0], y, name), 200)
            long = best(partial(ww.measure, long_x, long_y, name), 1)
            peer, seconds = peers.get(name, ("", 0))
            against = ["", ""]
            if peer:
                ratios = f"{ratio(seconds / batch)} in a batch, {ratio(seconds / single)} a call"
                against = [f"{peer}, {duration(seconds)}", ratios]
            yield [f"`{name}`", *map(duration, (batch, single, long)), *against]
