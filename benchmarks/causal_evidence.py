"""How often a scan's verdicts are right, from variants and from scores, and their cost.

Usage: python benchmarks/causal_evidence.py DATA_FOLDER [PHASED.vcf.gz] [PART ...]

The parts are `causes` and `shared`, with every default; `others`, `scores`, `arms`, `age`,
`cost` and `speed`, which writes 0.5 GB to the temporary folder.
"""

import re
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import starmap
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from causal_scenes import Cohort, Real, standard
from cohorts import cohort as cohort_named
from cohorts import dataset, print_table
from scipy.special import expit
from threadpoolctl import threadpool_limits

import whichway as ww

FORWARD, BACKWARD = "site_to_phenotype", "phenotype_to_site"
PEOPLE = 1_000
R = 0.25  # A cause's correlation with its phenotype.


def genetic(cohort, count=1, typed=1.0):
    """A locus, the share of its site that its variants explain, and their standardised sum."""
    locus = cohort.locus(typed)
    return locus, cohort.rng.uniform(0.15, 0.5), standard(sum(cohort.variants(locus, count)))


# Each of these plants one site, and gives the (loading, column) that it adds to the phenotype.
def cause(cohort, signals=1, error=0.0, typed=1.0):
    locus, share, variants = genetic(cohort, signals, typed)
    return [(R, cohort.site("judged", locus, (share**0.5, variants), error=error))]


def bystander(cohort):
    (locus, share, variant), hidden = genetic(cohort), cohort.gaussian()
    cohort.site("judged", locus, (share**0.5, variant), (0.65, hidden))
    return [(0.3, hidden)]


def nearby_variant(cohort):
    locus, hidden = cohort.locus(), cohort.gaussian()
    own, other = cohort.variants(locus, 2, most_r2=1)
    cohort.site("judged", locus, (cohort.rng.uniform(0.15, 0.5) ** 0.5, own), (0.65, hidden))
    return [(0.2, other), (0.25, hidden)]


def shared(cohort, signals=1, typed=1.0, on_site=0.0):
    (locus, share, variants), hidden = genetic(cohort, signals, typed), cohort.gaussian()
    cohort.site("judged", locus, (share**0.5, variants), (on_site, hidden))
    return [(0.25, variants), (0.25, hidden)] if on_site else [(0.33, variants)]


def mimic(cohort):
    """The variant's second route and a hidden cause are sized to give a cause's correlations."""
    (locus, share, variant), hidden = genetic(cohort), cohort.gaussian()
    cohort.site("judged", locus, (share**0.5, variant), (0.65, hidden))
    return [(R * share**0.5, variant), (R * (1 - share) / 0.65, hidden)]


def small_route(cohort):
    """The variant's own effect on the phenotype is about 40% of a cause's."""
    (locus, share, variant), hidden = genetic(cohort), cohort.gaussian()
    cohort.site("judged", locus, (share**0.5, variant), (0.65, hidden))
    return [(0.05, variant), (0.32, hidden)]


def opposed(cohort):
    """Both variants raise the site, the second less. That one lowers the phenotype."""
    locus, hidden = cohort.locus(), cohort.gaussian()
    first, second = cohort.variants(locus, 2)
    share = cohort.rng.uniform(0.15, 0.4)
    cohort.site("judged", locus, (share**0.5, standard(first + second / 4)), (0.6, hidden))
    return [(0.22, first), (-0.12, second), (0.22, hidden)]


def mediator(cohort):
    """The variant acts on a gene's expression, which the site and the phenotype both follow."""
    locus, share, variant = genetic(cohort)
    expression = cohort.mix((share**0.5, variant))
    cohort.site("judged", locus, (0.7, expression))
    return [(0.33, expression)]


def swapped(cohort):
    """A cause, but a tenth of the genotypes are other people's."""
    parts, tenth = cause(cohort), cohort.n // 10
    dosages = cohort.loci[-1].dosages
    dosages[:, :tenth] = np.roll(dosages[:, :tenth], 1, axis=1)
    return parts


def several(cohort, plant, count, status=False, **options):
    """One phenotype, with this many such sites."""
    y = cohort.mix(*(part for _ in range(count) for part in plant(cohort, **options)))
    cohort.add(1 * (y > 0) if status else y)


def consequences(cohort, marked=False):
    """Of the phenotype or, if `marked`, of a skewed cause that the phenotype follows closely."""
    source = standard(cohort.rng.gamma(2, size=cohort.n)) if marked else cohort.gaussian()
    for loading in np.linspace(0.2, 0.7, 10):
        locus, share, variant = genetic(cohort)
        cohort.site("judged", locus, (share**0.5, variant), (loading, source))
    cohort.add(cohort.mix((0.95, source)) if marked else source)


def ancestry(cohort):
    if not cohort.origin.any():
        cohort.origin = cohort.rng.random(cohort.n) < 0.4
    origin = standard(1.0 * cohort.origin)
    for _ in range(10):
        locus, share, variant = genetic(cohort)
        cohort.site("judged", locus, (share**0.5, variant), (0.4, origin))
    cohort.add(cohort.mix((0.6, origin)))


def scene(plant, count, **options):
    return partial(several, plant=plant, count=count, **options), count


CAUSES = {
    "a cause": scene(cause, 10),
    "… with two variants": scene(cause, 10, signals=2),
    "… with a tenth of variants typed": scene(cause, 10, typed=0.1),
    "… of case status": scene(cause, 10, status=True),
    "… measured with 30% error": scene(cause, 10, error=0.3),
}
SHARED = {
    "its own variant near the phenotype's, and a hidden cause": scene(nearby_variant, 8),
    "one shared variant, a tenth of variants typed": scene(shared, 8, typed=0.1),
    "two shared variants": scene(shared, 8, signals=2),
    "a shared variant and a hidden cause": scene(shared, 7, on_site=0.3),
}
OTHERS = {
    "a consequence": (consequences, 10),
    "a hidden cause": scene(bystander, 8),
    "a hidden, skewed cause that the phenotype marks": (partial(consequences, marked=True), 10),
    "ancestry": (ancestry, 10),
    "a shared variant and a hidden cause, sized to mimic a cause": scene(mimic, 10),
    "a shared mediator": scene(mediator, 8),
    "a cause, with a tenth of the genotypes swapped": scene(swapped, 10),
    "a small second route and a hidden cause": scene(small_route, 8),
    "two shared variants of opposite signs, and a hidden cause": scene(opposed, 7),
}
QUICK = {"statistic": "linear", "factors": 0, "groups": False, "direction_statistics": []}


def grades(table, arrow):
    """The number of hits, and the per cent with each grade for this arrow."""
    called = table["call"] == arrow
    shares = called, (table["leans"] == arrow) & ~called, table["ruled_out"].isin([arrow, "both"])
    return len(table), *(f"{100 * one.mean():.1f}" for one in shares)


def variants(real, scenes, folder, sites=200, **options):
    def row(seed, name):
        (plant, count), cohort = scenes[name], Cohort(real, PEOPLE, seed)
        for _ in range(sites // count):
            plant(cohort)
        table = cohort.scan(folder, **options)
        return name, *grades(table, FORWARD), *grades(table, BACKWARD)[1:3]

    headers = ["Truth", "Hits", "Called a cause, %", "Leans so", "Ruled out"]
    print_table([*headers, "Called a consequence", "Leans so"], starmap(row, enumerate(scenes)))


def polygenic(real, seed, folder, loci):
    """A phenotype with causes, consequences, and bystanders of a heritable confounder.

    A third of its `loci` act through the confounder. Returns the cohort; its column `score` is a
    published score, with the causes' variants in it, and gwas.tsv has the same weights. The column
    `valid` has only the loci that act on the phenotype itself.
    """
    cohort, weights = Cohort(real, 2 * PEOPLE, seed), []

    def weighted(locus, weight):
        common = np.flatnonzero(locus.typed & (locus.dosages.std(axis=1) > 0.4))
        dosages = locus.dosages[pick := cohort.rng.choice(common)].astype(float)
        weights.append((locus.place + locus.offsets[pick], weight / dosages.std(), dosages))
        return standard(dosages)

    sizes = cohort.rng.uniform(0.5, 1.5, loci) * (0.12 / loci) ** 0.5
    terms = [size * weighted(cohort.locus(reach=20_000), size) for size in sizes]
    on_y = (1 / 3) ** 0.5  # With this, the confounder is as heritable as the phenotype.
    confounder = cohort.mix((1 / on_y, sum(terms[::3])))
    parts = [(on_y, confounder), (1, sum(terms) - sum(terms[::3]))]
    for _ in range(6):
        variant = weighted(locus := cohort.locus(reach=20_000), 0.15 * 0.6)
        parts.append((0.15, cohort.site("cause", locus, (0.6, variant))))
    y = cohort.mix(*parts)
    for loading in np.linspace(0.15, 0.35, 8):
        for truth, part in (
            ("consequence", (loading, y)),
            ("bystander", (loading / on_y, confounder)),
        ):
            locus = cohort.locus(reach=20_000)
            cohort.site(truth, locus, (0.4, cohort.variants(locus)[0]), part)
    cohort.add(y)
    cohort.columns["score"] = sum(beta * dosages for _, beta, dosages in weights)
    cohort.columns["valid"] = sum(terms) - sum(terms[::3])
    gwas = pd.DataFrame([one[:2] for one in weights], columns=["base_pair_location", "beta"])
    gwas = gwas.assign(chromosome=1, effect_allele="A", other_allele="G", n=500_000)
    gwas.assign(standard_error=0.002).to_csv(folder / "gwas.tsv", sep="\t", index=False)
    return cohort


def scores(real, folder, cohorts=6):
    supplied = {"instruments": {"y0": "score"}}
    ways = {
        "valid, supplied": (30, {"instruments": {"y0": "valid"}, "genotypes": None}),
        "supplied": (30, supplied | {"genotypes": None}),
        "supplied, with genotypes": (30, supplied),
        "built from 36 loci": (30, {"gwas": {"y0": folder / "gwas.tsv"}}),
        "built from 306 loci": (300, {"gwas": {"y0": folder / "gwas.tsv"}}),
    }

    def rows():
        for way, (loci, options) in ways.items():
            table = pd.concat(
                polygenic(real, seed, folder, loci).scan(folder, **options | QUICK)
                for seed in range(cohorts)
            )
            yield from (
                (way, truth, *grades(some, BACKWARD)) for truth, some in table.groupby("truth")
            )

    print_table(
        ["Score", "Truth", "Hits", "Called a consequence, %", "Leans so", "Ruled out"], rows()
    )


def trial(real, seed, error):
    """An arm moves the phenotype, partly through one site. `error` is the phenotype's."""
    cohort = Cohort(real, PEOPLE, seed)
    locus, hidden = cohort.locus(reach=20_000), cohort.gaussian()
    arm = cohort.columns["arm"] = cohort.rng.choice([-1.0, 1.0], cohort.n)
    y = cohort.mix((0.4, arm), (0.5, hidden), (0.25, cohort.site("cause", locus, (0.3, arm))))
    for loading in np.linspace(0.15, 0.45, 10):
        cohort.site("consequence", locus, (loading, y))
        cohort.site("bystander", locus, (0.5, hidden))
    cohort.add(cohort.mix(((1 - error) ** 0.5, y)))
    return cohort


def arms(real, folder, cohorts=20):
    options = QUICK | {"instruments": {"y0": "arm"}, "genotypes": None}
    rows = []
    for error in (0, 0.3):
        scans = (trial(real, seed, error).scan(folder, **options) for seed in range(cohorts))
        truths = pd.concat(scans).groupby("truth")
        rows += [(error, truth, *grades(some, BACKWARD)) for truth, some in truths]
    print_table(["Error", "Truth", "Hits", "Called a consequence, %", "Leans", "Ruled out"], rows)


def age(data, _):
    """Age is never the effect."""
    table = ww.scan(cohort_named(data, "brain_age"), "age", threads=1).table("directions")
    rows = [(arrow, *grades(table, arrow)) for arrow in (BACKWARD, FORWARD)]
    print_table(["brain_age", "Hits", "Called, %", "Leans so", "Ruled out"], rows)


def cost(_, hits=300, people=500):
    """What directions add to a scan with ten covariates, no genotypes, and gaps in some sites."""
    rng = np.random.default_rng(0)
    y, *others = rng.normal(size=(11, people))
    values = expit(0.3 * rng.normal(size=(hits, people)) + 0.12 * y).astype(np.float32)
    values[::5, 0] = np.nan
    covariates = {f"c{number}": column for number, column in enumerate(others)}
    ds = dataset(values, y=y, **covariates)

    def seconds(directions):
        start = time.process_time()
        options = QUICK | {"direction_statistics": None, "directions": directions}
        ww.scan(ds, "y", list(covariates), threads=1, **options)
        return time.process_time() - start

    without, including = np.min([[seconds(False), seconds(True)] for _ in range(3)], axis=0)
    print_table(["Hits", "Directions, CPU s"], [(hits, f"{including - without:.2f}")])


def write_genome(scratch, variants, people):
    """Random genotypes, 0.4% missing, spread 600 bases apart on 22 chromosomes."""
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


def speed(scratch, hits=1_000, variants=1_000_000, people=2_000):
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
    start = time.process_time(), time.perf_counter()
    result = ww.scan(
        ds, "y", genes=genes, genotypes=scratch / "big.bed", evidence=evidence, threads=1, **QUICK
    )
    cpu, wall = time.process_time() - start[0], time.perf_counter() - start[1]
    table = result.table("directions")
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) // 1024
    return len(table), table["variant_observed"].notna().sum(), f"{cpu:.0f}", f"{wall:.0f}", peak


if __name__ == "__main__":
    data, *parts = sys.argv[1:]
    given = parts.pop(0) if parts and parts[0].endswith(".gz") else None
    real = Real.load(Path(data), Path(given or f"{data}/genotypes/formats/gstt.vcf.gz"))
    runs = {
        "causes": partial(variants, real, CAUSES),
        "shared": partial(variants, real, SHARED),
        "others": partial(variants, real, OTHERS, sites=120, **QUICK),
        "scores": partial(scores, real),
        "arms": partial(arms, real),
        "age": partial(age, Path(data)),
        "cost": cost,
        "speed": speed,
    }
    with TemporaryDirectory() as folder, threadpool_limits(1):
        for part in parts or runs:
            runs[part](Path(folder))
