"""One small world of sites, variants and published studies, which can be saved in any layout."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed

from whichway.data.documents import validate
from whichway.data.summary_options import GwasOptions, MqtlOptions
from whichway.engine.verdict import Answer, decide
from whichway.genetics.studies import Studies
from whichway.genetics.summaries import HitList, ask_summaries
from whichway_builtins.direction.summary_statistics import SummaryStatistics

VARIANTS, LEAD, SECOND = 30, 7, 22
SLOPE, MQTL_N, GWAS_N = 0.2, 20_000, 200_000
# Each site's mQTLs as correlations, and the share of their predicted effect that reaches y.
SITES = {
    "cause": ((0.3, 0.2), (1, 1)),
    "single": ((0.3, 0), (1, 0)),
    "confounded": ((0.3, 0.2), (0, 0)),
    "mimic": ((0.3, 0.2), (1, 0)),
    "silent": ((0, 0), (0, 0)),
}


@dataclass
class World:
    """`variants` has the effects of `alt`: `bx` on its site, and `by` on y."""

    variants: pd.DataFrame
    dosages: np.ndarray
    hits: pd.DataFrame

    def panel(self, path, turned=False):
        table, turned = self.variants, np.broadcast_to(turned, len(self.variants))
        first, second = np.where(turned, [table.ref, table.alt], [table.alt, table.ref])
        places = {"chromosome": table.chr, "bp_position": table.pos, "sid": table.rs}
        dosages = np.where(turned, 2 - self.dosages, self.dosages)
        to_bed(path, dosages, places | {"allele_1": first, "allele_2": second})
        return path

    def verdicts(self, mqtl, gwas, hits=None, case_share=None, build=None):
        def options(kind, given):
            return validate(kind, given if isinstance(given, dict) else {"path": given})

        studies = Studies.open(options(MqtlOptions, mqtl), {"y": options(GwasOptions, gwas)}, build)
        studies.require_fit("y", "y", of_cases=case_share is not None)
        hits, evidence = self.hits if hits is None else hits, SummaryStatistics()
        [claims] = ask_summaries(studies, [evidence], {"y": HitList("y", hits, case_share)})[0]["y"]
        return pd.DataFrame(decide([Answer.of(evidence, claims)], len(hits)), index=hits["site"])

    def tables(self):
        """The mQTLs and the GWAS, under the usual names."""
        common = {"rs": "snp", "alt": "effect_allele", "ref": "other_allele", "f": "eaf"}
        table = self.variants.rename(columns=common)
        shared = table[["chr", "pos", *common.values()]]
        mqtl = shared.assign(cpg=table.site, beta=table.bx, se=table.sx, n=MQTL_N)
        return mqtl, shared.assign(beta=table.by, se=table.sy, n=GWAS_N)


@pytest.fixture(scope="session")
def world():
    rng, tables, dosages = np.random.default_rng(5), [], []
    for number, (site, (effects, reaching)) in enumerate(SITES.items()):
        latent = rng.normal(size=(2, 600, VARIANTS))
        for at in range(1, VARIANTS):
            latent[..., at] = 0.8 * latent[..., at - 1] + 0.6 * latent[..., at]
        dosages.append((latent > rng.uniform(-1, 1, VARIANTS)).sum(axis=0).astype(float))
        r, f = np.corrcoef(dosages[-1].T), dosages[-1].mean(axis=0) / 2
        noise = np.linalg.cholesky(r) @ rng.normal(size=(VARIANTS, 2))
        on_site, spread = r[:, [LEAD, SECOND]] * effects, np.sqrt(2 * f * (1 - f))
        bx = on_site.sum(axis=1) + noise[:, 0] / np.sqrt(MQTL_N)
        by = SLOPE * on_site @ reaching + noise[:, 1] / np.sqrt(GWAS_N)
        ref, alt = np.array([rng.permutation(list("ACGT"))[:2] for _ in f]).T
        ref[LEAD], alt[LEAD] = "A", "T"  # The kind that a wrong strand would turn.
        columns = {
            "site": site,
            "chr": number + 1,
            "pos": 2_000_000 + 1000 * np.arange(VARIANTS),
            "rs": [f"rs{number + 1}{at:02}" for at in range(VARIANTS)],
            "bx": bx / spread,
            "sx": np.sqrt((1 - bx**2) / MQTL_N) / spread,
            "by": by / spread,
            "sy": np.sqrt((1 - by**2) / GWAS_N) / spread,
        }
        tables.append(pd.DataFrame(columns).assign(ref=ref, alt=alt, f=f))
    hits = pd.DataFrame({"site": list(SITES), "pos": 2_015_500, "n": 1000, "t": 6.455})
    hits["chr"] = [f"chr{number + 1}" for number in range(len(SITES))]
    return World(pd.concat(tables, ignore_index=True), np.hstack(dosages), hits)


@pytest.fixture
def save(tmp_path):
    def save(table, name, sep="\t"):
        table.to_csv(tmp_path / name, sep=sep, index=False, na_rep="NA")
        return tmp_path / name

    return save
