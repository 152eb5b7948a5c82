"""How often verdicts from published mQTLs and a GWAS are right, and what they cost.

Usage: python benchmarks/summary_statistics.py DATA_FOLDER [verdicts|coloc|files ...] [MILLIONS]

`verdicts` needs Debian's qtltools-example, and `coloc` R's coloc. `files` writes an mQTL file and
a GWAS of MILLIONS rows each (5 by default) to the temporary folder.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from bed_reader import to_bed
from cohorts import print_table
from isal import igzip

from whichway.data.summary_options import GwasOptions, MqtlOptions
from whichway.engine.verdict import Answer, decide
from whichway.genetics.loci import loci_of
from whichway.genetics.mqtls import open_mqtls
from whichway.genetics.studies import Studies
from whichway.genetics.summaries import HitList, ask_summaries
from whichway_builtins.direction.summary_statistics import SummaryStatistics, rule

COHORT, MQTL, GWAS, PANEL = 1_000, 30_000, 100_000, 500
REACH, HITS_A_SCENE, ROUNDS = 100_000, 25, 8
PREVALENCE, GWAS_CASES = 0.05, 0.2
SCENES = (
    "a cause",
    "confounded",
    "reverse, with a GWAS locus nearby",
    "a linked variant, r² 0.5–0.8",
    "the same variant, sized to mimic the slope",
    "the same, and missing from the GWAS",
    "the same, and missing from every file",
    "two variants, each with a route of its own",
    "a shared mediator",
)
CONDITIONS = ("plain", "case status", "overlapping samples", "mismatched panel")


def verdicts_of(mqtl, gwas, hits, case_share=None):
    studies, evidence = Studies.open(mqtl, {"y": gwas}, None), SummaryStatistics()
    [claims] = ask_summaries(studies, [evidence], {"y": HitList("y", hits, case_share)})[0]["y"]
    return pd.DataFrame(decide([Answer.of(evidence, claims)], len(hits)))


def hit(rng, of_cases):
    """A significant site: its true slope, on the GWAS's scale, and its t in the cohort."""
    while True:
        slope, x = rng.uniform(0.1, 0.25) * rng.choice([-1, 1]), rng.normal(size=COHORT)
        y = slope * x + np.sqrt(1 - slope**2) * rng.normal(size=COHORT)
        if of_cases:  # As many cases as controls, from a population with a logistic risk.
            x = rng.normal(size=20 * COHORT)
            risk = 1 / (1 + np.exp(-2 * slope * x) * (1 - PREVALENCE) / PREVALENCE)
            slope *= 2 * np.mean(risk * (1 - risk)) / (risk.mean() * (1 - risk.mean()))
            drawn = [rng.choice(x, COHORT // 2, p=one / one.sum()) for one in (1 - risk, risk)]
            x, y = np.concatenate(drawn), np.repeat([0, 1], COHORT // 2)
        r = np.corrcoef(x, y)[0, 1]
        if abs(t := r * np.sqrt((COHORT - 2) / (1 - r**2))) > 4:
            return slope, t


def stretch(real, rng):
    """Common variants: their offsets from a site, haplotypes, a lead, a linked one, and another."""
    while True:
        site = rng.choice(real.positions) + 500
        first, stop = real.positions.searchsorted([site - REACH, site + REACH])
        own, offsets = real.haplotypes[first:stop], real.positions[first:stop] - site
        kept = (abs(own.mean(axis=1) - 0.5) < 0.45) & (abs(offsets) > 50)
        kept &= ~pd.Index(offsets).duplicated()
        own, offsets = own[kept], offsets[kept]
        if not len(near := np.flatnonzero(abs(offsets) < 20_000)):
            continue
        unit = own - own.mean(axis=1, keepdims=True)
        unit /= np.linalg.norm(unit, axis=1, keepdims=True)
        r2 = (unit @ unit[lead := rng.choice(near)]) ** 2
        linked, apart = np.flatnonzero((r2 > 0.5) & (r2 < 0.8)), np.flatnonzero(r2 < 0.2)
        if len(linked) and len(apart) > 1:
            return offsets, own, unit, [lead, rng.choice(linked), *rng.choice(apart, 2, False)]


def one_locus(real, rng, scene, condition):
    """The rows of both studies, the panel's dosages, and the hit's t."""
    offsets, haplotypes, unit, chosen = stretch(real, rng)
    lead, linked, second, other = (unit @ unit[chosen].T).T
    slope, t = hit(rng, condition == "case status")
    size = np.sqrt(np.exp(rng.uniform(np.log(0.01), np.log(0.3))))
    has_second = rng.random() < 0.5 or scene.startswith("two")
    first, later = (
        size * lead,
        size * rng.uniform(0.2, 0.7) * rng.choice([-1, 1]) * second * has_second,
    )
    on_site = first + later
    on_y = {
        "a cause": slope * on_site,
        "confounded": 0 * lead,
        "reverse, with a GWAS locus nearby": rng.uniform(0.02, 0.06) * other,
        "a linked variant, r² 0.5–0.8": slope * size * linked / linked[chosen[0]],
        "two variants, each with a route of its own": slope * (first + rng.choice([-1, 1]) * later),
        "a shared mediator": slope * on_site * rng.choice([-1, 1]) * 10 ** rng.uniform(-1, 0.5),
    }.get(scene, slope * first)
    if scene.startswith("reverse"):
        on_site = on_site + slope * on_y
    ours, theirs = (unit @ rng.normal(size=(unit.shape[1], 2))).T
    n = GWAS * (GWAS_CASES * (1 - GWAS_CASES) if condition == "case status" else 1)
    if condition == "overlapping samples":  # Everyone in the mQTL study is in the GWAS too.
        shared = slope * np.sqrt(MQTL / GWAS)
        theirs = shared * ours + np.sqrt(1 - shared**2) * theirs
    pool = np.arange(unit.shape[1])
    if condition == "mismatched panel":  # Its people descend from 20 haplotypes.
        pool = rng.choice(pool, 20, False)
    dosages = sum(haplotypes[:, rng.choice(pool, PANEL)] for _ in range(2))
    is_cause = lead > 0.999
    rows = {
        "pos": offsets,
        "mqtl": (on_site * np.sqrt(MQTL) / np.sqrt(1 - on_site**2) + ours),
        "gwas": on_y * np.sqrt(n) + theirs,
        "in_mqtl": ~(is_cause & scene.endswith("every file")),
        "in_gwas": ~(is_cause & ("missing" in scene)),
    }
    return pd.DataFrame(rows), dosages, t


def one_round(real, rng, condition, scratch):
    scenes = np.repeat(SCENES, HITS_A_SCENE)
    tables, dosages, t = zip(*(one_locus(real, rng, one, condition) for one in scenes), strict=True)
    names, places = [f"cg{at}" for at in range(len(t))], 2_000_000 * (1 + np.arange(len(t)))
    hits = pd.DataFrame({"site": names, "chr": "chr1", "pos": places, "t": t, "n": COHORT})
    rows = pd.concat(
        one.assign(cpg=name, pos=one["pos"] + place)
        for one, name, place in zip(tables, names, places, strict=True)
    ).assign(chr=1, effect_allele="A", other_allele="G")
    for study, columns in (("mqtl", ["cpg"]), ("gwas", [])):
        table = rows[rows[f"in_{study}"]].rename(columns={study: "z"})
        table = table[[*columns, "chr", "pos", "effect_allele", "other_allele", "z"]]
        plain = pa.csv.WriteOptions(quoting_style="none")
        pa.csv.write_csv(pa.table(dict(table.items())), scratch / f"{study}.csv", plain)
    about = {"chromosome": rows.chr, "bp_position": rows.pos, "sid": rows.pos}
    about |= {"allele_1": rows.effect_allele, "allele_2": rows.other_allele}
    to_bed(scratch / "panel.bed", np.vstack(dosages).T, about, num_threads=1)
    cases = int(GWAS * GWAS_CASES) if condition == "case status" else None
    found = verdicts_of(
        MqtlOptions(path=scratch / "mqtl.csv", n=MQTL, linkage=scratch / "panel.bed"),
        GwasOptions(path=scratch / "gwas.csv", n=GWAS, cases=cases),
        hits,
        cases and 0.5,
    )
    return found.assign(scene=scenes)


def verdicts(data, scratch):
    from causal_scenes import Real

    real, table = Real.load(data, scratch), {}
    for condition in CONDITIONS:
        rng = np.random.default_rng(1)
        found = pd.concat(one_round(real, rng, condition, scratch) for _ in range(ROUNDS))
        shares = (found[["leans", "call", "ruled_out"]] == "x_to_y").groupby(found["scene"]).mean()
        table[condition] = [" / ".join(f"{100 * one:.3g}" for one in shares.loc[s]) for s in SCENES]
    heading = f"% of {HITS_A_SCENE * ROUNDS} hits that lean or are called / are called / ruled out"
    print_table([heading, *table], zip(SCENES, *table.values(), strict=True))


COLOC = """
t <- read.delim(commandArgs(TRUE)[1]); suppressMessages(library(coloc))
one <- function(b, s) list(beta = b, varbeta = s^2, type = "quant", sdY = 1, snp = t$SNP)
run <- function() { capture.output(x <- coloc.abf(one(t$bx, t$sx), one(t$by, t$sy))); x }
cat(run()$summary[["PP.H4.abf"]], system.time(for (i in 1:20) run())[["user.self"]] / 20)
"""


def coloc(data, scratch):
    """One site of 2,576 variants, whose files SMR wrote."""
    folder = data / "summary_statistics/smr_site"
    mqtl = MqtlOptions(path=folder / "sparse.besd", linkage=folder / "panel.bed")
    studies = Studies.open(mqtl, {"y": GwasOptions(path=folder / "g.ma")}, None)
    site = {"site": ["cgSIM"], "chr": "chr22", "pos": 49_653_300, "t": 2.5, "n": 1000}
    hits = HitList("y", pd.DataFrame(site)).placed
    with open_mqtls(studies, hits) as mqtls:
        [locus], _ = loci_of(mqtls, studies.gwas["y"], hits, None)
        figures, start = rule.assess(locus).figures, time.process_time()
        for _ in range(200):
            rule.assess(locus)
        ours = (time.process_time() - start) / 200
        start = time.process_time()
        for _ in range(20):
            locus.linkage(0)
        linkage = (time.process_time() - start) / 20
    (scratch / "coloc.R").write_text(COLOC)
    said = subprocess.check_output(["Rscript", scratch / "coloc.R", folder / "site.tsv"], text=True)
    h4, theirs = map(float, said.split())
    ratio = pd.read_csv(folder / "res.smr", sep="\t")["b_SMR"][0]
    rows = [
        ("H4", f"{figures['h4']:.5f}", f"{h4:.5f}"),
        ("Wald ratio", f"{figures['ratio']:.7f}", ratio),
        ("ms for a site", f"{1000 * ours:.2f}", f"{1000 * theirs:.1f}"),
        ("ms more to read linkage, if it leans", f"{1000 * linkage:.1f}", ""),
    ]
    print_table(["", "whichway", "coloc.abf or SMR"], rows)


def write_files(scratch, rows):
    """GoDMC's columns, with 500 variants a site, and a GWAS of the same variants."""
    rng, step, apart = np.random.default_rng(0), 500_000, 2_860_000_000 // rows
    with (
        igzip.open(scratch / "mqtl.csv.gz", "wb") as mqtl,
        igzip.open(scratch / "gwas.tsv.gz", "wb") as gwas,
    ):
        for first in range(0, rows, step):
            at = first + np.arange(step)
            chromosome, pos = np.divmod(at * apart + 1, 130_000_000)
            numbers = {name: rng.random(step).round(6) for name in "abcde"}
            t = pd.DataFrame({"chr": chromosome + 1, "pos": pos, **numbers})
            noise = [(0.01 * rng.normal(size=step)).round(7) for _ in range(2)]
            ours = {
                "cpg": "cg" + pd.Series(10**7 + at // 500).astype("str"),
                "snp": "chr" + t.chr.astype("str") + ":" + t.pos.astype("str") + ":SNP",
                "beta_a1": noise[0] + 0.2 * (at % 500 == 250),
                **{"se": 0.01, "pval": t.a, "samplesize": 27_750, "allele1": "A", "allele2": "G"},
                **{"freq_a1": t.b, "freq_se": t.c, "cistrans": True, "num_studies": 36},
                **{"direction": "+-+?++-+++?++-+++++-+++?+++-++++?+++", "hetisq": t.d},
                **{"hetpval": t.e, "clumped": at % 500 == 250},
            }
            theirs = {
                **{"chromosome": t.chr, "base_pair_location": t.pos, "effect_allele": "G"},
                **{"other_allele": "A", "beta": noise[1], "standard_error": 0.01},
                **{"effect_allele_frequency": (1 - t.b).round(6), "p_value": t.c, "n": 100_000},
            }
            for stream, columns, sign, quotes in (
                (mqtl, ours, ",", "needed"),
                (gwas, theirs, "\t", "none"),
            ):
                options = pa.csv.WriteOptions(
                    include_header=not first, delimiter=sign, quoting_style=quotes
                )
                pa.csv.write_csv(pa.Table.from_pandas(pd.DataFrame(columns)), stream, options)
    sites = rng.choice(rows // 500, 1000, False)
    chromosome, pos = np.divmod((500 * sites + 250) * apart + 100, 130_000_000)
    hits = {"site": [f"cg{10**7 + at}" for at in sites], "chr": [f"chr{c + 1}" for c in chromosome]}
    pd.DataFrame(hits).assign(pos=pos, t=6, n=1000).to_csv(scratch / "hits.csv")


def timed(*command):
    """In a process of its own: CPU seconds, seconds, and the largest memory in MB."""
    start, process = time.perf_counter(), subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    assert not status
    return (
        f"{used.ru_utime + used.ru_stime:.1f}",
        f"{time.perf_counter() - start:.1f}",
        used.ru_maxrss // 1024,
    )


def files(data, scratch):
    millions = next((word for word in sys.argv if word.isdigit()), "5")
    timed(sys.executable, __file__, scratch, "_write", millions)
    paths = scratch / "mqtl.csv.gz", scratch / "gwas.tsv.gz"
    rows = [
        ("gzip -dc, both files", *timed("gzip", "-dc", *paths)),
        ("starting Python", *timed(sys.executable, __file__, scratch, "_start")),
        *(
            (f"{run} run", *timed(sys.executable, __file__, scratch, "_ask"))
            for run in ("first", "second")
        ),
    ]
    print_table([f"1,000 hits, {millions} million rows a file", "CPU s", "s", "MB"], rows)


def main(data, *parts):
    if parts[:1] == ("_write",):
        write_files(data, int(parts[1]) * 10**6)
    elif parts == ("_ask",):
        studies = MqtlOptions(path=data / "mqtl.csv.gz"), GwasOptions(path=data / "gwas.tsv.gz")
        found = verdicts_of(*studies, pd.read_csv(data / "hits.csv"))
        assert (found["ruled_out"] != "").mean() > 0.9
    elif parts != ("_start",):
        with TemporaryDirectory() as scratch:
            os.environ["XDG_CACHE_HOME"] = scratch
            for part in (verdicts, coloc, files):
                if part.__name__ in parts or not parts:
                    part(data, Path(scratch))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
