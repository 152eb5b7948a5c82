"""Evidence speaks of x and y. A scan's tables and report speak of the site and the phenotype."""

import re
from dataclasses import replace

import numpy as np

from whichway.engine import verdict
from whichway.methylation.directions.variants import LEAST_F, PROBE_LENGTH, Lack
from whichway_core import About, Array

NAMES = {
    "x_to_y": "site_to_phenotype",
    "y_to_x": "phenotype_to_site",
    "instruments_x": "variant",
    "instruments_y": "instrument",
}
PROSE = {
    "instrument of x": "variant",
    "instrument of y": "instrument",
    "x": "the site",
    "y": "the phenotype",
}
LABELS = ("site", "phenotype", "log10_p", "chr", "pos", "genes")
AT_A_HIT = "called at one of its sites"
AT_EVERY_HIT = "ruled out at all its hits"

NEARBY = About(
    description="A variant near the site is fixed at conception, so no phenotype can change it.",
    columns={
        "variant": "The nearby variant that best explains the site, given the phenotype.",
        "variant_distance": "Its position less the site's, in base pairs.",
        "variant_choice_f": "Its F statistic for the site given the phenotype, by which it was "
        f"chosen. It needs over {LEAST_F}.",
    },
    terms={
        Lack.POSITION: "The site's chromosome and position are not known. Give them in [genes].",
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
OUR_COLUMNS = (*LABELS, *verdict.VERDICT, *NEARBY.columns)


def name_in_scan(name: str) -> str:
    """A column's, an arrow's or a plugin's name."""
    return re.sub("|".join(NAMES), lambda found: NAMES[found[0]], name)


def text_in_scan(text: str) -> str:
    """A reason, or whole sentences."""
    named = name_in_scan(text)
    return re.sub(rf"(?<![\w{{])({'|'.join(PROSE)})(?![\w}}])", lambda one: PROSE[one[0]], named)


def phrases_in_scan(column: Array) -> Array:
    """A column of text."""
    ours = {text: text_in_scan(text) for text in set(column)}
    return np.array([ours[text] for text in column], object)


def about_in_scan(about: About) -> About:
    """A plugin's words."""
    return replace(
        about,
        description=text_in_scan(about.description),
        methods=text_in_scan(about.methods),
        columns={name_in_scan(name): text_in_scan(text) for name, text in about.columns.items()},
        terms={text_in_scan(term): text_in_scan(text) for term, text in about.terms.items()},
    )


VERDICT = replace(
    about_in_scan(verdict.ABOUT),
    terms={
        **about_in_scan(verdict.ABOUT).terms,
        AT_A_HIT: "A gene is called where one of its sites is, unless other evidence objects.",
        AT_EVERY_HIT: "An arrow is ruled out for a gene only where none of its hits allows it.",
    },
)
