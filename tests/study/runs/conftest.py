import numpy as np
import pandas as pd
import pytest

from whichway.data import arrays

PLUGIN = """
import os, pathlib, signal
import numpy as np
import whichway as ww

class Watched(ww.PairStatistic):
    '''|r|, which logs its work and dies once at the marked site when told to.'''
    name = "watched"
    traits = ww.Trait.DEPENDENCE | ww.Trait.ANALYTIC

    def score(self, x, y):
        folder = pathlib.Path({folder!r})
        if (x > 0.9995).any() and (folder / "die").exists():
            number = int((folder / "die").read_text())
            (folder / "die").unlink()
            os.kill(os.getpid(), number)
        with (folder / "log").open("a") as log:
            print(len(x), file=log)
        x, y = (v - v.mean(axis=1, keepdims=True) for v in (x, y))
        r = abs((x * y).mean(axis=1)) / x.std(axis=1) / y.std(axis=1)
        return ww.Scores(r, {{"log_p": -x.shape[1] * r**2 / 2}})

watched = Watched()
"""
STUDY = """
{top}
[methylation]
path = "{matrix}"
[samples]
path = "samples.csv"
phenotypes = ["bp", "age"]
covariates = ["age"]
[genes]
path = "genes.csv"
[direction]
statistics = ["t_skew"]
[association]
{association}
"""
SITES, SAMPLES = 60, 120


class Files:
    """A small study. Its matrix is read in parts of about ten sites."""

    def __init__(self, folder):
        rng = np.random.default_rng(5)
        self.folder, self.results = folder, folder / "results"
        ids, sites = [f"id{i}" for i in range(SAMPLES)], [f"cg{i:04}" for i in range(SITES)]
        bp, age = rng.normal(size=(2, SAMPLES))
        beta = rng.uniform(0.3, 0.6, (SITES, SAMPLES))
        beta[:4] += 0.1 * np.tanh(bp)
        beta[7], beta[-1, 0] = 0.5, 0.9999
        self.beta = pd.DataFrame(beta, pd.Index(sites, name="site"), ids)
        self.beta.to_csv(folder / "beta.csv")
        pd.DataFrame({"id": ids, "bp": bp, "age": age}).to_csv(folder / "samples.csv", index=False)
        names = np.resize(["=1+1", "@A", 'say "B"', "C", "D"], SITES)
        genes = pd.DataFrame(
            {"site": sites, "gene": names, "chr": "chr1", "pos": range(1, SITES + 1)}
        )
        genes.to_csv(folder / "genes.csv", index=False)
        (folder / "mine.py").write_text(PLUGIN.format(folder=str(folder)))

    def study(self, top="", association="", matrix="beta.csv"):
        path = self.folder / "study.toml"
        path.write_text(STUDY.format(top=top, association=association, matrix=matrix))
        return path

    def quick_study(self, top=""):
        return self.study(top, 'statistic = "linear"')

    def watched_study(self, top="threads = 1"):
        association = 'statistic = "watched"\ninference = "analytic"'
        return self.study(f'{top}\nplugins = ["mine.py"]', association)

    def confounded_study(self, top="", genes="", statistic="linear"):
        """With enough sites for hidden factors, two of which they all follow."""
        rng = np.random.default_rng(6)
        values = rng.normal(size=(600, 2)) @ rng.normal(size=(2, SAMPLES))
        values += rng.normal(size=values.shape)
        sites = pd.Index([f"cg{i:04}" for i in range(len(values))], name="site")
        beta = pd.DataFrame(1 / (1 + np.exp(-values / 4)), sites, self.beta.columns)
        beta.to_csv(self.folder / "wide.csv")
        path = self.study(top, f'statistic = "{statistic}"', "wide.csv")
        path.write_text(path.read_text().replace("[genes]", f"[genes]\n{genes}"))
        return path

    def sites_scored(self):
        log = self.folder / "log"
        count = sum(map(int, log.read_text().split()))
        log.unlink()
        return count

    def tables(self):
        return {path.name: path.read_bytes() for path in sorted(self.results.glob("*.tsv"))}


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.setattr(arrays, "PART_CELLS", 10 * SAMPLES)
    return Files(tmp_path)
