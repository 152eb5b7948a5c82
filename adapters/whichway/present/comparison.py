"""The analyses of one phenotype, side by side: subgroups, other models, a level's contrasts."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from whichway.data.phrases import counted
from whichway.present.listings import Column, Listing, listing
from whichway.present.wording import number_text, p_text
from whichway.results.result import Result
from whichway.results.view import View

MOST_PHENOTYPES = 4
MOST_ANALYSES = 8
MOST_HITS = 10_000
SITES_OF_EACH = 6


@dataclass(frozen=True)
class Comparison:
    """`analyses` are the views, of which the first is the one that the others are set against."""

    phenotype: str
    analyses: list[View]

    def sentence(self) -> str:
        """How many of the first analysis's hits each of the others finds.

        Its sensitivity analyses are left out: their own sentence says in how many it holds.
        """
        first, *others = self.analyses
        others = [one for one in others if one.design.get("sensitivity_of") != first.phenotype]
        if not others:
            return ""
        count = min(first.found["sites_significant"], MOST_HITS)
        hits = first.of_best_sites(count)
        parts = []
        for other in others:
            there = other.of_rows(hits.rows)
            text = f"“{other.phenotype}” finds {int(there.significant.sum()):,}"
            if first.design["contrast"] and first.design["contrast"] == other.design["contrast"]:
                agreeing = np.sum(there.sites["effect"] * hits.sites["effect"] > 0)
                text += f", and has the same sign at {agreeing:,}"
            parts.append(text)
        which = "best " if count < first.found["sites_significant"] else ""
        return (
            f"Of the {counted(count, which + 'site')} of “{first.phenotype}”, {'; '.join(parts)}."
        )

    def listing(self) -> Listing:
        """The best hits of each analysis, with their effect and p-value in every one."""
        best = [
            view.of_best_sites(min(view.found["sites_significant"], SITES_OF_EACH)).rows
            for view in self.analyses
        ]
        rows = np.array([*dict.fromkeys(np.concatenate(best).tolist())], np.intp)
        views = [view.of_rows(rows) for view in self.analyses]
        labels = listing("site", views[0].sites, ("Site", "Genes"), total=len(rows))
        columns = [Column(view.phenotype, "text", _cells(view)) for view in views]
        return replace(labels, columns=[*labels.columns, *columns])


def comparisons(result: Result) -> list[Comparison]:
    """For the first few phenotypes that have several analyses, and a hit in one of them."""
    by_phenotype = defaultdict(list)
    for name, design in result.record["phenotypes"].items():
        main = result.record["phenotypes"][design.get("sensitivity_of", name)]
        by_phenotype[main["phenotype"]].append(View(result, name))
    found = []
    for phenotype, views in by_phenotype.items():
        views.sort(key=lambda view: "sensitivity_of" in view.design)
        first = next((view for view in views if view.found["sites_significant"]), None)
        if first and len(views) > 1:
            others = [view for view in views if view is not first]
            found.append(Comparison(phenotype, [first, *others][:MOST_ANALYSES]))
    return found[:MOST_PHENOTYPES]


def _cells(view: View) -> list[str]:
    effects = map(number_text, view.sites["effect"])
    marks = np.where(view.significant, "*", "")
    tests = map("p {}{}".format, map(p_text, view.sites["log10_p"]), marks)
    return [f"{one} ({test})" if one else test for one, test in zip(effects, tests, strict=True)]
