"""Time a run from Bismark's files to the report, beside DSS on a part of the same files.

    python benchmarks/speed/sequencing.py SCRATCH [--sites 5000000] [--files 30]

It needs Rscript with DSS and data.table. Both run on one thread and are timed by CPU time. DSS's
time leaves out R's start, and is scaled from the part to the whole.
"""

import argparse
import gzip
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv
from scipy.special import expit

CHROMOSOMES = 20
STUDY = """threads = 1
[methylation]
path = "calls"
[samples]
path = "samples.csv"
phenotypes = ["group"]
[genes]
path = "genes.bed"
"""
DSS = """
suppressMessages({library(DSS); library(data.table)})
files <- sort(list.files("calls", full.names = TRUE))
group <- read.csv("samples.csv")$group
clock <- function(work) sum(system.time(capture.output(work))[c(1, 2, 4, 5)])
reading <- clock(counts <- makeBSseqData(lapply(files, function(file) {
  x <- fread(cmd = paste("gzip -dc", file), nThread = 1)
  data.frame(chr = x$V1, pos = x$V2, N = x$V5 + x$V6, X = x$V5)
}), basename(files)))
sides <- split(basename(files), group)
two <- clock(fwrite(DMLtest(counts, sides[[1]], sides[[2]], ncores = 1), "dss.tsv"))
many <- clock(fwrite(DMLtest.multiFactor(
  DMLfit.multiFactor(counts, data.frame(group), ~group), coef = 2), "dss.tsv"))
cat("\\n", reading + two, reading + many)
"""


def write_study(folder, sites, files):
    """Sites that are mostly near 0 or 1, at a depth of about 15; one in 1,000 differs by group."""
    (folder / "calls").mkdir(parents=True)
    rng = np.random.default_rng(0)
    chromosome = np.arange(sites) * CHROMOSOMES // sites + 1
    names = pa.array([f"chr{n}" for n in range(CHROMOSOMES + 1)]).take(chromosome)
    position = np.cumsum(rng.integers(2, 200, sites))
    position -= position[np.searchsorted(chromosome, chromosome)] - 10_000
    level = np.where(rng.random(sites) < 0.3, -4.0, 1.8) + rng.normal(0, 1, sites)
    effect, coverage = 2.0 * (rng.random(sites) < 0.001), rng.gamma(5, 3, sites)
    for sample in range(files):
        depth = rng.poisson(coverage * rng.lognormal(0, 0.25))
        reads = rng.binomial(depth, expit(level - sample % 2 * effect + rng.normal(0, 0.4, sites)))
        percent = np.round(100 * reads / np.maximum(depth, 1), 12)
        table = pa.table([names, position, position, percent, reads, depth - reads], list("abcdef"))
        style = csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
        with gzip.open(folder / "calls" / f"s{sample:03}.cov.gz", "wb", compresslevel=3) as file:
            csv.write_csv(table.filter(depth > 0), file, style)
    rows = (f"s{sample:03},{'ab'[sample % 2]}\n" for sample in range(files))
    (folder / "samples.csv").write_text("id,group\n" + "".join(rows))
    spans = zip(chromosome[::500], position[::500], strict=True)
    genes = (f"chr{c}\t{at}\t{at + 20_000}\tG{k}\n" for k, (c, at) in enumerate(spans))
    (folder / "genes.bed").write_text("".join(genes))
    (folder / "study.toml").write_text(STUDY)


def study(scratch, sites, files):
    if not (folder := scratch / f"calls-{files}x{sites}").exists():
        write_study(folder, sites, files)
    return folder


def time_whichway(folder):
    """CPU seconds and peak bytes of a whole run."""
    shutil.rmtree(folder / "results", ignore_errors=True)
    run = subprocess.Popen([sys.executable, "-m", "whichway", "run"], cwd=folder, stdout=sys.stderr)
    _, status, usage = os.wait4(run.pid, 0)
    if status:
        sys.exit("whichway failed.")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024


def time_dss(folder):
    """CPU seconds from the files to a table, by DMLtest and by DMLfit.multiFactor."""
    done = subprocess.run(["Rscript", "-e", DSS], cwd=folder, stdout=subprocess.PIPE, check=True)
    return [float(word) for word in done.stdout.split()[-2:]]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--sites", type=int, default=5_000_000)
    parser.add_argument("--files", type=int, default=30)
    parser.add_argument("--peer-sites", type=int, default=20_000)
    given = parser.parse_args()
    ours, peak = time_whichway(study(given.scratch, given.sites, given.files))
    peers = time_dss(study(given.scratch, given.peer_sites, given.files))
    print(f"| {given.files} files of {given.sites:,} CpGs | CPU time | A site | Ratio |")
    print("|---|---|---|---|")
    each = ours / given.sites
    print(f"| whichway, in {peak / 1e9:.2f} GB | {ours:,.0f} s | {1e6 * each:.1f} µs | |")
    for name, seconds in zip(["DMLtest", "DMLfit.multiFactor"], peers, strict=True):
        each = seconds / given.peer_sites
        whole = each * given.sites
        print(f"| DSS, {name} | {whole:,.0f} s | {1e6 * each:,.0f} µs | {whole / ours:.0f}× |")
