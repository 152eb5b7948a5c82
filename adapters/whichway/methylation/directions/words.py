"""Evidence speaks of x and y. A scan's tables and report speak of the site and the phenotype."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from itertools import count

from whichway.design.effect_words import UNITS, comparison
from whichway.design.record import DesignRecord
from whichway.engine import verdict
from whichway.engine.methods import Method
from whichway.genetics.summaries import PLACING
from whichway.methylation.directions.variants import Lack
from whichway_core import About
from whichway_core.locus import LEAST_F, PROBE_LENGTH

NAMES = {
    **{start + "x_to_y": start + "site_to_phenotype" for start in ("", "p_", "share_")},
    **{start + "y_to_x": start + "phenotype_to_site" for start in ("", "p_", "share_")},
    "instruments_x": "variant",
    "instruments_y": "instrument",
}
SCAN_WORDS = NAMES | {
    "x": "the site",
    "y": "the phenotype",
    "x_scale": "methylation",
    "y_scale": "the phenotype",
    "per_x": "per unit of methylation",
    "per_y": "per unit of the phenotype",
    "instrument_x": "variant",
    "instrument_y": "instrument",
}
LABELS = ("site", "phenotype", "log10_p", "chr", "pos", "genes")
AT_A_HIT = "called at one of its sites"
LEANS_AT_A_HIT = "leans at one of its sites"
AT_EVERY_HIT = "ruled out at all its hits"

NEARBY = About(
    description="A variant near the site is fixed at conception, so no phenotype can change it.",
    columns={
        "variant": "The nearby variant that best explains the site, given the phenotype.",
        "variant_others": "Further variants with an effect of their own on the site, which served "
        "with it.",
        "variant_distance": "The lead variant's position less the site's, in base pairs.",
        "variant_choice_f": "Its F statistic for the site given the phenotype, by which it was "
        f"chosen. It needs over {LEAST_F}.",
    },
    terms={
        Lack.POSITION: "The site's chromosome and position are not known. Give them in `[genes]`.",
        Lack.BUILD: "The genotypes' positions do not match the sites'. Lift one of them over.",
        Lack.NEARBY: "The genotype files have no variant within the window around the site.",
        Lack.MISSING: "Every nearby variant lacks over a quarter of its genotypes, or failed a "
        "filter.",
        Lack.RARE: "Every nearby variant has too few carriers to be an instrument.",
        Lack.WEAK: "No nearby variant moves the site enough to be relied on.",
        Lack.PROBE: f"The signal may come from a variant within {PROBE_LENGTH} bases of the site, "
        "which can change the measurement without changing the methylation.",
    },
)
WOULD_SERVE = PLACING | {
    Lack.BUILD: "genotypes in the sites' genome build",
    Lack.NEARBY: "genotypes around the site",
    Lack.MISSING: "imputed genotypes",
    Lack.RARE: "imputed genotypes",
    Lack.WEAK: "more samples, or a larger study's mQTLs with a GWAS",
    Lack.PROBE: "the site measured by sequencing",
}
OUR_COLUMNS = (*LABELS, *verdict.VERDICT, *NEARBY.columns, "instrument")


def name_in_scan(name: str) -> str:
    """Of an arrow, or of built-in evidence or its columns. Any other name is left alone."""
    for evidence in ("instruments_x", "instruments_y"):
        if name.startswith(f"{evidence}_"):
            return NAMES[evidence] + name.removeprefix(evidence)
    return NAMES.get(name, name)


def column_prefixes(methods: Sequence[Method]) -> list[str]:
    """Each statistic's name, numbered where that is taken, as by its use with other options."""
    prefixes: list[str] = []
    for method in methods:
        prefixes.append(unused_name(method.statistic.name, prefixes))
    return prefixes


def unused_name(name: str, taken: Collection[str]) -> str:
    numbered = (f"{name}_{number}" if number > 1 else name for number in count(1))
    return next(one for one in numbered if one not in taken and one not in OUR_COLUMNS)


def words_for(design: DesignRecord, scale: str | None) -> dict[str, str]:
    """What the placeholders become for one term, so that an effect can state its unit."""
    name, levels = design["phenotype"], design["levels"]
    difference, step = UNITS.get(scale, UNITS[None])
    return SCAN_WORDS | {
        "x_scale": difference,
        "per_x": step,
        "per_y": comparison(design),
        "y_scale": f"the probability that {name} is {levels[-1]}" if levels else name,
    }


def about_in_scan(about: About) -> About:
    """A plugin's words."""
    fill = partial(verdict.fill, words=SCAN_WORDS)
    columns = {name_in_scan(name): fill(text) for name, text in about.columns.items()}
    terms = {fill(term): fill(text) for term, text in about.terms.items()}
    description, methods = fill(about.description), fill(about.methods)
    return replace(about, description=description, methods=methods, columns=columns, terms=terms)


VERDICT = replace(
    verdict.ABOUT,
    columns={
        **verdict.ABOUT.columns,
        "instrument": "The score or the column that served as the phenotype's instrument.",
    },
    terms={
        **verdict.ABOUT.terms,
        AT_A_HIT: "A gene is called where one of its sites is, unless other evidence objects.",
        LEANS_AT_A_HIT: "A gene leans where one of its sites does, unless another leans the "
        "other way.",
        AT_EVERY_HIT: "An arrow is ruled out for a gene only where none of its hits allows it.",
    },
)
