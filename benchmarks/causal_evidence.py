"""How often a scan's verdicts are right, from variants and from a score, and what they cost.

Usage: python benchmarks/causal_evidence.py DATA_FOLDER [wrong|linked|power|pooled|speed ...]

It needs Debian's qtltools-example, and `speed` writes 2.6 GB to the temporary folder.
"""

import re
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from causal_scenes import Real, Scene, standard
from cohorts import dataset, print_table
from threadpoolctl import threadpool_limits

import whichway as ww

FORWARD, BACKWARD = "site_to_phenotype", "phenotype_to_site"
WRONG = {"cause": [BACKWARD], "consequence": [FORWARD], "bystander": [FORWARD, BACKWARD]}


def mixed(scene, share=0.3, error=0.0, status=False, each=8):
    """As many causes, consequences and bystanders, each with r = 0.25."""
    hidden = scene.gaussian()
    y = scene.phenotype(*scene.causes(each, share, error=error), (0.5, hidden))
    for _ in range(each):
        scene.site("consequence", share, (0.25, y), error=error)
        scene.site("bystander", share, (0.5, hidden), error=error)
    return 1.0 * (y > 0) if status else y


# Where the phenotype has room, a scene has true causes too: they loosen the false-discovery rate.
def reverse(scene):
    y = scene.phenotype(*scene.causes(6))
    for loading in np.linspace(0.2, 0.7, 24):
        scene.site("consequence", 0.3, (loading, y))
    return y


def hidden_cause(scene, skewed, on_site, on_phenotype):
    hidden = standard(scene.rng.gamma(2, size=scene.n)) if skewed else scene.gaussian()
    for _ in range(24):
        scene.site("bystander", min(0.3, (1 - on_site**2) / 2), (on_site, hidden))
    return scene.phenotype(*scene.causes(4 if on_phenotype < 0.85 else 0), (on_phenotype, hidden))


def snp_drives_both(scene):
    loci = [scene.locus() for _ in range(6)]
    for at, share in zip(loci, np.linspace(0.3, 0.9, 6), strict=True):
        scene.site("bystander", share, at=at)
    return scene.phenotype(*scene.causes(3), *((0.33, variant) for _, variant in loci))


def through_phenotype(scene):
    loci = [scene.locus() for _ in range(6)]
    y = scene.phenotype(*scene.causes(3), *((0.33, variant) for _, variant in loci))
    for at, loading in zip(loci, np.linspace(0.3, 0.9, 6), strict=True):
        scene.site("consequence", 0, (loading, y), at=at)
    return y


def ancestry(scene):
    scene.origin = scene.rng.random(scene.n) < 0.4
    origin = standard(1.0 * scene.origin)
    for share in np.tile([0, 0.3], 20):
        scene.site("bystander", share, (0.6, origin))
    return scene.phenotype(*scene.causes(4), (0.6, origin))


def linked_variant(scene, low, high):
    """The second variant and a hidden cause together mimic a cause with r of about 0.25."""
    hidden, parts = scene.gaussian(), scene.causes(3)
    for _ in range(8):
        locus, variant, second = scene.linked(low, high)
        scene.site("bystander", 0.3, (0.45, hidden), at=(locus, variant))
        parts.append((0.137 / np.mean(variant * second), second))
    return scene.phenotype(*parts, (0.39, hidden))


def run(make, plant, scans, n=650, **options):
    tables = []
    for seed in range(scans):
        scene = make(n, seed)
        y = plant(scene)
        table = scene.scan(y, **options)
        causes = table[(table["truth"] == "cause") & table["causal_effect"].notna()]
        for site, row in causes.iterrows():
            g = scene.dosages[int(row["variant"])]
            table.loc[site, "two_stage"] = np.cov(g, y)[0, 1] / np.cov(g, row["values"])[0, 1]
        tables.append(table)
    return pd.concat(tables, ignore_index=True)


def percent(mask):
    return f"{100 * np.mean(mask):.1f}"


def wrong_arrows(make, scenes):
    def row(name, plant, scans, judged):
        table = run(make, plant, scans).query("truth in @judged")
        wrong = np.array([one.call in WRONG[one.truth] for one in table.itertuples()])
        ways = (percent(wrong & (table["call"] == arrow)) for arrow in (FORWARD, BACKWARD))
        return name, len(table), percent(wrong), *ways

    headers = ["Truth", "Hits", "Wrong arrows, %", "site → phenotype", "phenotype → site"]
    print_table(headers, (row(*scene) for scene in scenes))


def wrong(make):
    hidden = [
        (
            f"hidden {'skewed' if skewed else 'Gaussian'} cause, loadings {a} and {b}",
            partial(hidden_cause, skewed=skewed, on_site=a, on_phenotype=b),
            12,
            ["bystander"],
        )
        for skewed in (False, True)
        for a, b in ((0.5, 0.5), (0.8, 0.8), (0.95, 0.5), (0.5, 0.95), (0.95, 0.95))
    ]
    everything = list(WRONG)
    scenes = [
        ("reverse causation", reverse, 15, ["consequence"]),
        *hidden,
        ("a SNP drives both", snp_drives_both, 50, ["bystander"]),
        ("the variant acts through the phenotype", through_phenotype, 50, ["consequence"]),
        ("40% error in the site", partial(mixed, error=0.4), 15, everything),
        ("ancestry", ancestry, 10, ["bystander"]),
        ("case status", partial(mixed, status=True), 15, everything),
    ]
    wrong_arrows(make, scenes)


def linked(make):
    bands = ((0.2, 0.5), (0.5, 0.8), (0.8, 0.99))
    scenes = [
        (
            f"second variant, r² {low}–{high}",
            partial(linked_variant, low=low, high=high),
            20,
            ["bystander"],
        )
        for low, high in bands
    ]
    wrong_arrows(make, scenes)


def power(make):
    def row(n, share, alpha=0.05):
        table = run(make, partial(mixed, share=share), 40, n, alpha=alpha)
        causes, others = table[table["truth"] == "cause"], table[table["truth"] != "cause"]
        fitted = causes.dropna(subset="two_stage")
        covers = (fitted["causal_effect_low"] <= 0.25) & (fitted["causal_effect_high"] >= 0.25)
        return (
            *(f"{n:,}", f"{share:.0%}", f"{alpha:g}", len(causes)),
            percent(causes["call"] == FORWARD),
            percent(causes["ruled_out"] == FORWARD),
            percent(others["ruled_out"] == FORWARD),
            percent(others["call"] == FORWARD),
            percent(covers),
            percent(np.isclose(fitted["causal_effect"], fitted["two_stage"], 0, 1e-4)),
        )

    headers = ["n", "Variant explains", "alpha", "Causes", "called", "ruled out"]
    headers += ["Others ruled out", "called", "Interval covers", "Equals plain 2SLS"]
    # The last is as strict as alpha = 0.05 would be among 400,000 sites.
    settings = [(650, 0.3), (2000, 0.1), (650, 0.1), (650, 0.3, 0.00025)]
    print_table(headers, (row(*one) for one in settings))


def pooled(make):
    """Thirty of 500 real sites, which keep their correlation, follow the phenotype or its cause."""

    def verdicts(seed, truth, factors):
        scene = make(650, seed)
        rng, score, hidden = scene.rng, scene.gaussian(), scene.gaussian()
        y = scene.phenotype((0.1**0.5, score), (0.6, hidden))
        sites = standard(rng.permutation(scene.real.sites)[:, :650])
        source, loading = (y, 0.25) if truth == "consequences" else (hidden, 0.25 / 0.6)
        signs = rng.choice([-1, 1], (30, 1))
        sites[:30] = signs * loading * source + (1 - loading**2) ** 0.5 * sites[:30]
        if truth == "narrow bystanders":  # Of 300 with r = 0.08, about thirty become hits.
            sites = rng.normal(size=(2000, 650))
            sites[:300] += 0.08 / 0.6 * hidden
            sites = sites[np.argsort(-np.abs(standard(sites) @ y))]
        ds = dataset(sites, y=y, score=score)
        result = ww.scan(
            ds,
            "y",
            genes={"site": ds["site"].values[:30], "gene": "G"},
            instruments={"y": "score"},
            statistic="linear",
            factors=factors,
            evidence="instruments_y",
            direction_statistics=[],
            threads=1,
        )
        gene = result.table("genes").iloc[0]
        overall = result.record["phenotypes"]["y"].get("verdict", {}).get("call")
        single = np.sum(result.table("directions")["call"] == BACKWARD) / 30
        return gene["call"] == BACKWARD, overall == BACKWARD, gene["ruled_out"] == BACKWARD, single

    def row(truth, factors):
        found = [verdicts(seed, truth, factors) for seed in range(100)]
        return truth, "chosen" if factors is None else factors, *map(percent, np.transpose(found))

    headers = ["Thirty", "Hidden factors", "Gene called, %", "All hits called", "Gene ruled out"]
    cases = [(truth, k) for truth in ("consequences", "bystanders") for k in (0, None)]
    rows = (row(*case) for case in [*cases, ("narrow bystanders", 0)])
    print_table([*headers, "Single sites called"], rows)


def write_genome(scratch, variants, people):
    """Random genotypes, 0.4% missing, spread over 22 chromosomes of 136 Mb."""
    rng, each = np.random.default_rng(0), variants // 22 + 1
    chances = np.array([0.09, 0.004, 0.416, 0.49])  # Of PLINK's four codes.
    codes = rng.choice(4, (4, 10_000_000), p=chances).astype(np.uint8)
    pool = codes[0] | codes[1] << 2 | codes[2] << 4 | codes[3] << 6
    with (scratch / "big.bed").open("wb") as bed, (scratch / "big.bim").open("w") as bim:
        bed.write(b"\x6c\x1b\x01")
        for start in range(0, variants, 10_000):
            bed.write(np.roll(pool, rng.integers(len(pool)))[: 10_000 * people // 4].tobytes())
            rows = range(start, start + 10_000)
            bim.writelines(
                f"{r // each + 1}\trs{r}\t0\t{r % each * 600 + 300}\tA\tG\n" for r in rows
            )
    (scratch / "big.fam").write_text("".join(f"0 S{i} 0 0 0 -9\n" for i in range(people)))


def speed(scratch, hits=5_000, variants=5_000_000, people=2_000):
    write_genome(scratch, variants, people)
    rows = []
    for evidence in (["instruments_x"], ["noise_shape", "instruments_x"]):
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            job = fresh.submit(timed_scan, scratch, hits, variants, people, evidence)
            rows.append((", ".join(evidence), *job.result()))
    print_table(["Evidence", "Hits", "with a variant", "CPU, s", "Wall, s", "Peak, MB"], rows)


def timed_scan(scratch, hits, variants, people, evidence):
    from bed_reader import open_bed

    rng, each = np.random.default_rng(1), variants // 22 + 1
    own = np.sort(rng.choice(variants, hits, replace=False))
    with open_bed(scratch / "big.bed", people, variants) as bed:
        values = np.nan_to_num(bed.read(np.s_[:, own]).T, nan=0.6)
    y = rng.standard_normal(people, np.float32)
    values += 0.3 * y + rng.standard_normal(values.shape, np.float32)
    ds = dataset(values, y=y).assign_coords(sample=[f"S{i}" for i in range(people)])
    names = ds["site"].values
    genes = {"site": names, "gene": names, "chr": own // each + 1, "pos": own % each * 600 + 3000}
    quick = {"statistic": "linear", "factors": 0, "groups": False, "direction_statistics": []}
    start = time.process_time(), time.perf_counter()
    result = ww.scan(
        ds, "y", genes=genes, genotypes=scratch / "big.bed", evidence=evidence, threads=1, **quick
    )
    cpu, wall = time.process_time() - start[0], time.perf_counter() - start[1]
    table = result.table("directions")
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) // 1024
    return len(table), table["causal_effect"].notna().sum(), f"{cpu:.0f}", f"{wall:.0f}", peak


if __name__ == "__main__":
    data, *parts = sys.argv[1:]
    simulations = {one.__name__: one for one in (wrong, linked, power, pooled)}
    with TemporaryDirectory() as folder, threadpool_limits(1):
        for part in parts or [*simulations, "speed"]:
            if part == "speed":
                speed(Path(folder))
            else:
                real = Real.load(Path(data), Path(folder))
                simulations[part](partial(Scene, real, scratch=Path(folder)))
