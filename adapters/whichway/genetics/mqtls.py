"""The published mQTLs near some sites, and where a GWAS and a panel have the same variants."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from whichway.data.summary_options import GwasOptions
from whichway.genetics.alleles import Matches, match_alleles, require_overlap
from whichway.genetics.studies import Studies
from whichway.io.genotypes import Panel, Stretches
from whichway.io.summary_statistics import Selection, SummaryFiles
from whichway.io.summary_statistics.rows import site_keys
from whichway_core import InputError, Ints
from whichway_core.locus import GENOME_WIDE_Z

ALLELES = ["effect_allele", "other_allele"]
VARIANT = ["chr", "pos", *ALLELES]
# A variant of the GWAS that is no mQTL counts only as a rival, and under this |z| it is none.
LEAST_RIVAL_Z = 2
# Most leads on a site's own chromosome are near it, unless the two are of different builds.
SHIFTED = 1_000_000
LEAST_NEARBY = 0.25
FEWEST_LEADS = 3


@dataclass(frozen=True, eq=False)
class Mqtls:
    """Of the sites that have a significant one nearby.

    `of_site` gives a site's `rows`, and each row's `variant` is one of the `variants`. `listed`
    is what the panel has in the windows.
    """

    studies: Studies
    rows: pd.DataFrame
    of_site: dict[str, Ints]
    variants: pd.DataFrame
    panel: Panel | None
    listed: pd.DataFrame | None

    @cached_property
    def in_panel(self) -> tuple[Ints, Ints]:
        """Each variant's row in its track, and the sign that turns it: 0 if it is absent."""
        rows, signs = np.zeros((2, len(self.variants)), int)
        if self.listed is None or self.studies.panel is None:
            return rows, signs
        names = self.studies.mqtl.name, str(self.studies.panel.files[0].path)
        found = match_alleles(self.variants, self.listed, names, mixed_strands=True)
        if self.studies.options.linkage:  # A cohort's own array may well hold few of them.
            require_overlap(found, len(self.variants), names)
        rows[found.left] = self.listed["row"].to_numpy()[found.right]
        signs[found.left] = found.signs
        return rows, signs


@contextmanager
def open_mqtls(studies: Studies, sites: pd.DataFrame) -> Iterator[Mqtls]:
    """`sites` has `site`, `chr` and `pos`, once for each. The panel stays open meanwhile."""
    with ExitStack() as stack:

        def open_panel(around: pd.DataFrame) -> Panel | None:
            if studies.panel is None or around.empty:
                return None
            windows = windows_around(around, studies.options.window)
            return stack.enter_context(Panel.open(studies.panel, windows, 1))

        panel = open_panel(sites) if studies.mqtl.needs_directory else None
        directory = _directory(panel.listed()) if panel else None
        keys = tuple(sorted(set(site_keys(sites["site"]))))
        rows = oriented(studies.mqtl.read(Selection(keys, directory=directory)))
        rows, of_site = _nearby(rows, sites, studies)
        panel = panel or open_panel(sites[sites["site"].isin(of_site)])
        rows["variant"] = rows.groupby(VARIANT, observed=True, sort=False).ngroup()
        variants = rows.loc[~rows["variant"].duplicated(), [*VARIANT, "name", "frequency"]]
        # A panel has many more variants than the mQTLs, which only a GWAS without positions needs.
        needs_all = any(one.needs_directory for one in studies.gwas.values())
        among = None if needs_all else windows_around(variants, 0)
        listed = panel.listed(among) if panel else None
        yield Mqtls(studies, rows, of_site, variants.reset_index(drop=True), panel, listed)


def match_gwas(
    mqtl: SummaryFiles,
    variants: pd.DataFrame,
    gwas: SummaryFiles,
    windows: Stretches,
    listed: pd.DataFrame | None = None,
) -> tuple[pd.DataFrame, Matches]:
    """A GWAS's rows in the windows, by position, and their matches with an mQTL's variants."""
    assert isinstance(gwas.options, GwasOptions)
    directory, advice = None, ""
    if gwas.needs_directory:
        # Only genotypes say which allele is the alternative one.
        named = _directory(variants).assign(**dict.fromkeys(ALLELES, ""))
        directory = named if listed is None else _directory(listed).combine_first(named)
        advice = " The GWAS has no positions: give genotypes with its ids, as linkage in [mqtl]."
    selection = Selection(None, windows, LEAST_RIVAL_Z, windows_around(variants, 0), directory)
    rows = gwas.read(selection).drop(columns=["site", "name"])
    rows = rows.drop_duplicates([*VARIANT, "z"]).sort_values("pos", ignore_index=True)
    names = mqtl.name, gwas.name
    found = match_alleles(variants, rows, names, mixed_strands=gwas.options.mixed_strands)
    require_overlap(found, len(variants), names, advice)
    return rows, found


def windows_around(places: pd.DataFrame, reach: int) -> Stretches:
    return Stretches.around(places["chr"].to_numpy(object), places["pos"].to_numpy(), reach)


def oriented(rows: pd.DataFrame) -> pd.DataFrame:
    """For the allele that comes first in the alphabet, so that all sites' rows agree on it."""
    alleles = sorted({allele for name in ALLELES for allele in rows[name].cat.categories})
    effect, other = (rows[name].cat.set_categories(alleles) for name in ALLELES)
    turned = effect.cat.codes > other.cat.codes
    return rows.assign(
        effect_allele=effect.mask(turned, other),
        other_allele=other.mask(turned, effect),
        frequency=rows["frequency"].mask(turned, 1 - rows["frequency"]),
        **{name: rows[name].mask(turned, -rows[name]) for name in ("beta", "z")},
    )


def _directory(variants: pd.DataFrame) -> pd.DataFrame:
    """`Selection.directory`, without the names that several variants share."""
    named = variants[["name", *VARIANT]].astype({"chr": "str"}).drop_duplicates("name", keep=False)
    return named.set_index("name")


def _nearby(
    rows: pd.DataFrame, sites: pd.DataFrame, studies: Studies
) -> tuple[pd.DataFrame, dict[str, Ints]]:
    """The rows in the windows of the sites that have a significant one, and each site's."""
    rows = rows.drop_duplicates(["site", *VARIANT, "z"])
    listed = rows.groupby(["site", "chr"], observed=True).indices
    positions, size = rows["pos"].to_numpy(), rows["z"].abs().to_numpy()
    variant = rows.groupby(VARIANT, observed=True, sort=False).ngroup().to_numpy()
    near, leads = {}, []
    keyed = sites[["site", "chr", "pos"]].assign(key=site_keys(sites["site"]).array)
    for site, chromosome, position, key in keyed.to_numpy():
        own = np.asarray(listed.get((key, chromosome), ()), int)
        distances = np.abs(positions[own] - position)
        if size[own].max(initial=0) > GENOME_WIDE_Z:
            leads.append(distances[size[own].argmax()])
        own = own[distances <= studies.options.window]
        # A variant with two results is two variants, such as T/TG and TG/T.
        own = own[~pd.Index(variant[own]).duplicated(keep=False)]
        if size[own].max(initial=0) > GENOME_WIDE_Z:
            near[site] = own
    if len(leads) >= FEWEST_LEADS and np.mean(np.less(leads, SHIFTED)) < LEAST_NEARBY:
        raise InputError(
            f"In {studies.mqtl.name}, the sites' strongest mQTLs lie {np.median(leads):,.0f} bases "
            "from them, as a median. Are the sites' positions of another genome build? Use one."
        )
    kept = np.unique(np.concatenate([np.empty(0, int), *near.values()]))
    of_site = {site: kept.searchsorted(own) for site, own in near.items()}
    return rows.take(kept).reset_index(drop=True), of_site
