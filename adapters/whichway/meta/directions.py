"""Verdicts on the pooled hits, from published mQTLs and a GWAS."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from whichway.data.documents import Document
from whichway.data.fields import InputPath, Name
from whichway.data.summary_options import GwasOptions, MqtlOptions
from whichway.design.effect_words import MINUS
from whichway.engine import defaults, verdict
from whichway.engine.methods import registry_with
from whichway.facts.journal import write_journal
from whichway.genetics.studies import Studies, as_cases, require_named
from whichway.genetics.summaries import HitList, ask_summaries
from whichway.io.annotation.opening import Glimpse, open_annotation
from whichway.io.annotation.options import GeneOptions
from whichway.methylation.directions.hits import places_of
from whichway.methylation.directions.words import LABELS, SCAN_WORDS, VERDICT, about_in_scan
from whichway.results.meta_result import MetaResult, MetaTerm
from whichway.results.record import TableRecord
from whichway.results.term_table import TermTable
from whichway_core import InputError, Needs
from whichway_core.about import about_of
from whichway_core.evidence import Y_TO_X

LACKING = {Y_TO_X: "a polygenic score or a randomised arm, in a cohort"}
# How the contrasts of an interaction and of a time to an event begin.
NO_SLOPE = ("(", "log hazard")
# It predicts the smallest effect on the log odds, and so rules out the least.
EVEN_SHARE = 0.5


class Published(Document):
    """As in a study. `positions` is a manifest, for cohorts whose tables have none."""

    mqtl: MqtlOptions
    gwas: dict[Name, GwasOptions]
    positions: InputPath | None = None


def with_directions(result: MetaResult, published: Published) -> MetaResult:
    """The result with a table of directions, for the phenotypes that have a GWAS."""
    record, alpha = result.record, result.record["settings"]["alpha"]
    require_named(published.gwas, result.phenotypes)
    tables = {}
    for name in published.gwas:
        rows = np.flatnonzero(result.tables["sites"].column(name, "q") <= alpha)
        tables[name] = result.tables["sites"].table(name, rows).to_pandas().sort_values("log10_p")
    if not any(len(table) for table in tables.values()):
        return result
    build = next(filter(None, (one["build"] for one in record["cohorts"].values())), None)
    hits, build = _placed(pd.concat(tables.values(), ignore_index=True), published, build)
    studies = Studies.open(published.mqtl, published.gwas, build)
    tables = {str(name): table for name, table in hits.groupby("phenotype", sort=False)}
    terms = {n: _listed(n, one, record["phenotypes"][n], studies) for n, one in tables.items()}
    every = (registry_with(()).evidence.get(name) for name in defaults.EVIDENCE)
    evidence = [one for one in every if one.needs == Needs.SUMMARY_STATISTICS]
    claims, facts = ask_summaries(studies, evidence, terms)

    frames = []
    for name, table in tables.items():
        answers = [verdict.Answer.of(*one) for one in zip(evidence, claims[name], strict=True)]
        decided = verdict.decide(answers, len(table), words=SCAN_WORDS, lacking=LACKING)
        labels = table.filter(LABELS)
        frames.append(labels[["site", "phenotype"]].assign(**decided, **labels.iloc[:, 2:]))
    words = [*(about_in_scan(about_of(one)) for one in evidence), VERDICT]
    journal = write_journal(dict(record), facts)
    said = [*(one["text"] for one in journal["methods"]), *(one.methods for one in words)]
    entry = TableRecord(file="directions", stage="meta", by_term=True)
    record = record | {
        "phenotypes": journal["phenotypes"],
        "methods": [*record["methods"], " ".join(said)],
        "references": [*record["references"], *(work for one in words for work in one.references)],
        "notes": [*record["notes"], words[0].description],
        "tables": record["tables"] | {"directions": entry},
    }
    directions = TermTable.of(pd.concat(frames, ignore_index=True), result.phenotypes)
    return replace(result, tables={**result.tables, "directions": directions}, record=record)


def _placed(
    hits: pd.DataFrame, published: Published, build: str | None
) -> tuple[pd.DataFrame, str | None]:
    """With `chr` and `pos`, "" and 0 if unknown; and their genome build."""
    ids, given = hits["site"].astype("str"), hits
    if published.positions:
        glimpse, options = Glimpse("the hits", ids, len(ids)), GeneOptions(min_listed=0)
        annotation, about = open_annotation(None, published.positions, options, glimpse)
        assert annotation
        given, build = annotation.locate(ids), about["build"]
    names, positions = places_of(ids.to_numpy(object), given)
    if not positions.any():
        raise InputError("The hits have no positions. Give their array's manifest as --positions.")
    return hits.assign(chr=names, pos=positions), build


def _listed(name: str, hits: pd.DataFrame, term: MetaTerm, studies: Studies) -> HitList:
    if hits["n"].isna().all():
        raise InputError(
            f"Verdicts need the number of samples behind each hit of {name!r}, which the tables do "
            "not give. Add a column n, or name it with --column."
        )
    cohorts = [one for one in term["cohorts"].values() if one]
    sign, share, contrast = 1, None, term["contrast"]
    if not contrast or contrast.startswith(NO_SLOPE):
        sign = 0
    elif MINUS in contrast or (all("table" in x for x in cohorts) and studies.is_of_cases(name)):
        sign, contrast = as_cases(contrast, "Give the usual names, as in --rename LEVEL=control.")
        share = _case_share([one.get("level_sizes") for one in cohorts])
    if sign:
        studies.require_fit(name, name, of_cases=share is not None)
    t = sign * hits["effect"].astype(float) / hits["se"].astype(float)
    table = hits[["site", "chr", "pos"]].assign(t=t, n=hits["n"].astype(float))
    return HitList(name, table, share, contrast if share else "")


def _case_share(sizes: Sequence[dict[str, int] | None]) -> float:
    """The share that gives one cohort the information that these have together."""
    known = np.array([[*one.values()] for one in sizes if one and len(one) == 2]).reshape(-1, 2)
    if not len(known):
        return EVEN_SHARE
    variance = (known.prod(axis=1) / known.sum(axis=1)).sum() / known.sum()
    return float(0.5 - np.sqrt(max(0.25 - variance, 0)))
