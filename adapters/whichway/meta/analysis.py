"""From the cohorts' results to the pooled tables."""

from collections.abc import Mapping, Sequence
from typing import get_args

import numpy as np
import pandas as pd
import pyarrow as pa

from whichway.data.arrow import from_arrow, to_arrow
from whichway.data.links import Links
from whichway.data.memory import release_memory
from whichway.data.p_values import as_p
from whichway.data.phrases import few
from whichway.data.significance import Adjust, p_columns, q_values
from whichway.engine import defaults
from whichway.engine.combining import combined_log_p
from whichway.engine.methods import registry_with
from whichway.meta import checks, wording
from whichway.meta.pooling import AnyShape, WeightedMean
from whichway.meta.sites import SharedSites, share_sites
from whichway.meta.sources import Source
from whichway.meta.terms import Member, SharedTerm, common_scale, shared_terms
from whichway.results.inflation import inflation
from whichway.results.meta_result import CohortShare, MetaRecord, MetaResult, MetaTerm
from whichway.results.term_table import StoredPiece, TermTable
from whichway_core import Array, Columns, Combiner, Floats, GroupedP, InputError, Ints
from whichway_core.errors import suggest

FOREST_SITES = 12
SITES_TO_COMPARE = 5000
HETEROGENEOUS_P = 0.01
MOST_ROWS = 40_000_000
ROWS_A_PIECE = 2**17
NUMBERS = ("n", "log10_p", "effect", "se", "p_linear")


def combine_cohorts(
    sources: Sequence[Source],
    phenotypes: Sequence[str],
    rename: Mapping[str, str],
    alpha: float,
    adjust: Adjust,
) -> MetaResult:
    """See `whichway.meta_analyse`."""
    if not 0 < alpha <= 1:
        raise InputError(f"alpha must be above 0 and at most 1, not {alpha}.")
    if adjust not in get_args(Adjust):
        raise InputError(f"There is no adjustment {adjust!r}. {suggest(adjust, get_args(Adjust))}")
    notes: list[str] = []
    scale = common_scale(sources, notes)
    terms = shared_terms(sources, scale, phenotypes, rename, notes)
    for term in terms:
        checks.refuse_shared_files(term)
    sites = share_sites(sources, notes)
    if len(sites.ids) * len(terms) > MOST_ROWS:
        raise InputError(
            f"{len(sites.ids):,} sites × {len(terms):,} phenotypes are over {MOST_ROWS:,} rows. "
            "Take a few at a time, with `phenotypes` (--phenotype)."
        )
    combiner = registry_with(()).combiners.get(defaults.COMBINER)
    pieces, genes, forests, found = {}, {}, [], {}
    for term in terms:
        release_memory()
        pooling = _Pooling(term, sources, sites)
        columns = pooling.columns(combiner, adjust)
        genes[term.name] = _genes(columns["log10_p"] * np.log(10), sites, combiner, adjust)
        found[term.name] = pooling.findings(columns, genes[term.name], alpha)
        forests += pooling.forest
        pieces[term.name] = _pieces(columns, term, sites)
    record = MetaRecord(
        settings={
            "alpha": alpha,
            "adjust": adjust,
            "tau2": "DerSimonian–Laird",
            "rename": {**rename},
        },
        scale=scale,
        cohorts={
            source.name: {
                "folder": source.folder and str(source.folder),
                "scale": source.record["scale"],
                "build": source.build,
                "version": source.record.get("versions", {}).get("whichway"),
            }
            for source in sources
        },
        phenotypes=found,
        notes=notes,
        **wording.methods(len(sources), combiner, adjust, has_genes=len(sites.links) > 0),
    )
    tables = {"sites": TermTable(pieces), "genes": TermTable.best_first(genes.items())}
    return MetaResult(tables, pd.concat(forests, ignore_index=True), record)


class _Pooling:
    """One phenotype. The cohorts are read twice, since random effects need τ² first."""

    def __init__(self, term: SharedTerm, sources: Sequence[Source], sites: SharedSites) -> None:
        self.term, self.sources, self.sites = term, sources, sites
        self.shares: dict[str, CohortShare | None] = {source.name: None for source in sources}
        self.forest: list[pd.DataFrame] = []

    def columns(self, combiner: Combiner, adjust: Adjust) -> Columns:
        length = len(self.sites.ids)
        fixed, shapes, n = WeightedMean(length), AnyShape(length), np.zeros(length, np.int32)
        signs = np.full((length, len(self.sources)), ord("?"), np.uint8)
        compared, samples = self._sites_to_compare(), {}
        for member in self.term.members:
            has_signs = bool(self.term.contrast)  # Unordered levels give a pattern no direction.
            patterns = [name for name in member.source.columns if has_signs and name[:2] == "z_"]
            own = self._read(member, [*NUMBERS, *patterns])
            log_p, effect = own["log10_p"] * np.log(10), own["effect"]
            signed = {name: own[name] for name in patterns if not np.isnan(own[name]).all()}
            shapes.add(log_p, own["n"], effect, signed)
            fixed.add(effect, own["se"])
            n += np.where(np.isnan(log_p), 0, own["n"]).astype(np.int32)
            column = signs[:, self.sources.index(member.source)]
            column[effect > 0], column[effect < 0], column[effect == 0] = b"+-0"
            samples[member] = {name: own[name][compared] for name in NUMBERS}
            self.shares[member.source.name] = _share(member, log_p)
        del own, signed
        with np.errstate(invalid="ignore", divide="ignore"):
            checks.compare_cohorts(self.term, samples)
        log_p, cohorts = shapes.combined(combiner), shapes.count.astype(np.int32)
        (effect, se, log_p_fixed), spread = fixed.estimate(), fixed.heterogeneity()
        del shapes, fixed
        random = self._random(np.nan_to_num(spread["tau2"]), log_p)
        p_fixed, p_random = as_p(log_p_fixed), as_p(random[2])
        return {
            "n": n,
            "n_cohorts": cohorts,
            **p_columns(log_p, adjust),
            "effect": effect,
            "se": se,
            "p_linear": p_fixed,
            "q_linear": q_values(p_fixed, adjust),
            "effect_random": random[0],
            "se_random": random[1],
            "p_random": p_random,
            "q_random": q_values(p_random, adjust),
            "cochran_q": spread["cochran_q"],
            "p_heterogeneity": as_p(spread["log_p"]),
            "i2": spread["i2"],
            "tau2": spread["tau2"],
            "signs": signs.view(f"S{len(self.sources)}")[:, 0],
        }

    def _random(self, between: Floats, log_p: Floats) -> tuple[Floats, Floats, Floats]:
        """The second reading, which also keeps each cohort's numbers at the top sites."""
        top = np.argsort(log_p, kind="stable")[: min(FOREST_SITES, np.sum(~np.isnan(log_p)))]
        mean = WeightedMean(len(log_p), between)
        for member in self.term.members:
            own = self._read(member, NUMBERS[:4])
            mean.add(own["effect"], own["se"])
            labels = {"site": from_arrow(self.sites.ids.take(top)), "phenotype": self.term.name}
            numbers = {name: column[top] for name, column in own.items()}
            self.forest.append(pd.DataFrame(labels | {"cohort": member.source.name} | numbers))
        return mean.estimate()

    def _read(self, member: Member, names: Sequence[str]) -> Columns:
        """At the shared sites, on the shared scale and contrast."""
        table, rows = member.source.read(names, member.term), self.sites.rows[member.source]
        if len(table) != len(rows) or table.num_columns < len(names):
            raise InputError(f"The site table of {member.source.name} is incomplete. Run it again.")
        factors = {"effect": member.sign * member.unit, "se": member.unit}
        columns = {}
        for name in names:
            column = np.full(len(self.sites.ids) + 1, np.nan)  # The last takes the rows left out.
            column[rows] = from_arrow(table[name])
            column *= member.sign if name[:2] == "z_" else factors.get(name, 1)
            columns[name] = column[:-1]
        if "log10_p" in columns:  # Format 1 could hold a p-value of 0.
            columns["log10_p"][columns["log10_p"] == -np.inf] = np.log10(np.finfo(float).tiny)
        return columns

    def _sites_to_compare(self) -> Ints:
        cohorts = np.zeros(len(self.sites.ids) + 1, np.int32)
        for member in self.term.members:
            cohorts[self.sites.rows[member.source]] += 1
        shared = np.flatnonzero(cohorts[:-1] > 1)
        return shared[:: max(len(shared) // SITES_TO_COMPARE, 1)]

    def findings(self, sites: Columns, genes: Columns, alpha: float) -> MetaTerm:
        significant, cautions = sites["q"] <= alpha, self.term.cautions
        if high := [
            one.source.name for one in self.term.members if one.source.is_inflated(one.term)
        ]:
            cautions.append(
                f"P-values are inflated in {few(high)}. Unless the phenotype moves many sites, "
                "that is a bias, and pooling adds it up."
            )
        return MetaTerm(
            contrast=self.term.contrast,
            cohorts=self.shares,
            sites_tested=int(np.sum(sites["n_cohorts"] > 0)),
            sites_significant=int(significant.sum()),
            sites_significant_fixed=int(np.sum(sites["q_linear"] <= alpha)),
            sites_significant_random=int(np.sum(sites["q_random"] <= alpha)),
            significant_and_heterogeneous=int(
                np.sum(sites["p_heterogeneity"][significant] < HETEROGENEOUS_P)
            ),
            genes_tested=int(np.sum(genes["n_sites"] > 0)),
            genes_significant=int(np.sum(genes["q"] <= alpha)),
            inflation=inflation(sites["log10_p"] * np.log(10)),
            notes=self.term.notes,
            cautions=cautions,
        )


def _share(member: Member, log_p: Floats) -> CohortShare:
    design = member.design
    return CohortShare(
        n=design["n"],
        sites_tested=int(np.sum(~np.isnan(log_p))),
        inflation=inflation(log_p),
        statistic=design["statistic"]["name"],
        covariates=list(design["covariates"]),
        subset=design["subset"],
    )


def _genes(log_p: Floats, sites: SharedSites, combiner: Combiner, adjust: Adjust) -> Columns:
    links: Links = sites.links
    tested = ~np.isnan(log_p[links.sites])
    genes, rows = links.genes[tested], links.sites[tested]
    combined, leads = np.full(len(links.names), np.nan), np.full(len(links.names), "", object)
    if len(rows):
        starts = np.flatnonzero(np.diff(genes, prepend=-1))
        combined[genes[starts]] = combined_log_p(
            combiner, GroupedP(log_p[rows], log_p[rows], starts)
        )
        best = rows[np.lexsort([log_p[rows], genes])[starts]]
        leads[genes[starts]] = from_arrow(sites.ids.take(best))
    return {
        "gene": links.names,
        "n_sites": np.bincount(genes, minlength=len(links.names)),
        **p_columns(combined, adjust),
        "lead_site": leads,
    }


def _pieces(columns: Columns, term: SharedTerm, sites: SharedSites) -> list[StoredPiece]:
    length = len(sites.ids)
    named: dict[str, Array | pa.Array] = {
        "site": sites.ids,
        "phenotype": pa.repeat(term.name, length),
    }
    for name, column in columns.items():
        named[name] = pa.array(column).cast(pa.string()) if name == "signs" else column
        if name == "se":
            named["contrast"] = pa.repeat(term.contrast, length)
    named |= sites.links.places(np.arange(length))
    table = pa.table({name: to_arrow(column) for name, column in named.items()})
    return [StoredPiece.of(table.slice(at, ROWS_A_PIECE)) for at in range(0, length, ROWS_A_PIECE)]
