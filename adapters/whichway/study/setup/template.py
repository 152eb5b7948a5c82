"""Write a commented study file for the files that were found."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from textwrap import shorten

import pandas as pd

from whichway.data.phrases import counted
from whichway.data.site_ids import looks_like_site
from whichway.design.options import CELL_PREFIX, expanded, parts_of
from whichway.design.variables import BATCH_WORDS, Variable
from whichway.io.text.spelling import names_an_index
from whichway.io.text.tables import find_column
from whichway.present.wording import SCALES
from whichway.study.setup.discovery import Found, rests_on_row_numbers
from whichway_core import InputError
from whichway_core.errors import examples

MOST_COLUMNS_LISTED = 200
USUAL_COVARIATES = re.compile(
    r"(?<![a-z])(age|sex|gender|smok|cd4|cd8|nk|b_?cell|mono|gran|neu|eos|pc\d|sv\d)"
)

# The lines that depend on the files are left as {fields}.
TEMPLATE = """\
# Paths start from this file's folder. whichway's docs/study-file.md has every key.

[methylation]
{methylation}
sex_chromosomes = "keep"   # or "drop", "drop_y"
# exclude = "probes.txt"   # sites to leave out, such as cross-reactive probes

[samples]
{samples}
# missing = [-9]           # codes for a missing value, beside blanks and NA
# reference = {{ smoking = "never" }}   # the level that the others are compared with
# groups = "family"        # samples that are not independent; by default they are found
{repeats}# repeats = "average"      # or "first", "drop"

[genes]
{genes}
# build = "hg19"           # of the positions; needed with genotypes or mQTLs
combiner = "cauchy"        # or "simes", "bonferroni"
# regions = ["promoter"]   # count only sites in these parts of a gene
# candidates = "genes.txt" # test only these genes

{summaries}

[association]
# statistic = "linear"     # the usual regression; "spectral" finds a relation of any shape
# factors = 0              # hidden factors to adjust for; by default their number is chosen
adjust = "fdr_bh"          # or "bonferroni"
alpha = 0.05               # significant means q <= alpha

[direction]
sites = "significant"      # or "all", "none"
# negative_controls = []   # phenotypes that methylation cannot cause, such as age

# [genotypes]              # variants near a site can tell which way its relation runs
# path = "cohort.bed"      # PLINK, VCF, pgen or BGEN

# [sets]                   # pathways, or the sites of earlier studies
# path = "go.gmt"

[output]
path = "results"
"""
NO_GENES = '# path = "manifest.csv"    # a manifest, a site-gene table, or GTF, GFF3 or BED'
REPEATED = "# Some ids are repeated, so the study will not run until you choose:\n"


def refuse_existing(target: Path) -> None:
    if os.path.lexists(target):
        raise InputError(f"{target} exists already. Move it, or name another file with --output.")


def write_study(
    found: Found, target: Path, phenotypes: Sequence[str], covariates: Sequence[str]
) -> list[str]:
    """Returns what was chosen, as lines for the user."""
    tested, adjusted = _columns(found, phenotypes), _columns(found, covariates)
    guessed = [] if tested else _guess_phenotype(found.matched, adjusted)
    folder, ids = target.parent, found.table.cells[found.id_column][found.matched.index]
    genes = f"path = {_path(found.genes, folder)}" if found.genes else NO_GENES
    text = TEMPLATE.format(
        methylation="\n".join(_methylation(found, folder)),
        samples="\n".join(_samples(found, folder, tested, guessed, adjusted)),
        repeats="" if ids.is_unique and pd.Index(found.matrix.samples).is_unique else REPEATED,
        genes=genes
        + (f"\npositions = {_path(found.positions, folder)}" if found.positions else ""),
        summaries="\n".join(_summaries(found, folder, tested or guessed)),
    )
    try:
        with target.open("x", encoding="utf-8", newline="\n") as stream:
            stream.write(text)
    except OSError as error:
        raise InputError(
            f"{target} cannot be written: {error.strerror}. Name another file with --output."
        ) from None
    files = ", ".join(map(str, found.methylation))
    summary = {
        "Methylation": f"{files} ({_about_matrix(found)})",
        "Samples": f"{found.table.path} ({len(found.matched):,} matched by {found.id_column!r})",
        "Genes": found.genes or "none found",
        "Positions": found.positions,
        "mQTLs": examples(file.name for file in found.mqtl),
        "GWAS": examples(file.name for file in found.gwas),
        "Not used": examples((file.name for file in found.passed_over), 8),
        "Phenotypes": ", ".join(tested) or "".join(f"{name} (a guess)" for name in guessed),
        "Covariates": ", ".join(adjusted) or "none yet",
        "To confirm": " ".join(
            str(guess)
            if rests_on_row_numbers(guess)
            else f"{key} = {_toml(guess.likeliest)} is a guess."
            for key, guess in found.guesses.items()
        ),
    }
    return [f"{label}: {value}" for label, value in summary.items() if value]


def _columns(found: Found, given: Sequence[str]) -> list[str]:
    """The table's spelling of each name, pattern or interaction; commas part several."""
    names = (n for text in given for n in ([text] if text in found.matched else text.split(",")))
    columns, where = list(found.matched.columns), str(found.table.path)

    def spelt(name: str) -> str:
        return name if name.startswith(CELL_PREFIX) else find_column(columns, name, where=where)

    entries = (entry for name in names for entry in expanded(name.strip(), columns))
    return list(dict.fromkeys(":".join(map(spelt, parts_of(one, columns))) for one in entries))


def _guess_phenotype(samples: pd.DataFrame, covariates: Sequence[str]) -> list[str]:
    """The first column that could be tested, and is not named like a batch or a covariate."""
    usable = [
        str(name)
        for name, column in samples.items()
        if name not in covariates
        and column.dtype != "str"
        and not _looks_like_batch(str(name), column)
        and not BATCH_WORDS.search(str(name).lower())
        and not looks_like_site(str(name))
        and not re.fullmatch(r"column \d+", str(name))
        and 1 < column.nunique() <= (len(column) if column.dtype == float else len(column) / 2)
    ]
    return sorted(usable, key=lambda name: bool(USUAL_COVARIATES.search(name.lower())))[:1]


def _toml(value: str | Sequence[str]) -> str:
    return json.dumps(value, ensure_ascii=False)


def _path(path: Path, folder: Path) -> str:
    """Relative for a file under the study's folder, so that the folder can be moved."""
    path, folder = path.parent.resolve() / path.name, folder.resolve()
    return _toml((path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix())


def _paths(paths: Sequence[Path], folder: Path) -> str:
    listed = ", ".join(_path(path, folder) for path in paths)
    return f"[{listed}]" if paths[1:] else listed


def _about_matrix(found: Found) -> str:
    record = found.matrix.record
    size = f"{found.first.size} × {record['samples']:,} samples"
    return f"{record['format']}; {size}; {SCALES[record['scale']]}"


def _decision(found: Found, key: str, value: str, remark: str = "") -> str:
    """A key that was settled here, so that no run need settle it again."""
    line = f"{key} = {_toml(value)}"
    if key not in found.guesses:
        return f"{line}   # {remark}" if remark else line
    if rests_on_row_numbers(found.guesses[key]):
        return f"# {line}   # use this only if that column holds ids, not row numbers"
    return f"{line}   # a guess: check it"


def _methylation(found: Found, folder: Path) -> Iterator[str]:
    yield f"# Found: {_about_matrix(found)}."
    yield f"path = {_paths(found.methylation, folder)}"
    decided = {k: one.likeliest for k, one in found.guesses.items() if one.section == "methylation"}
    if column := found.matrix.record.get("sample_column"):
        decided = {"sites_in": "columns"} | decided | {"sample_column": column}
    yield from (_decision(found, key, value) for key, value in decided.items())
    if "min_depth" in found.matrix.record:
        yield f"min_depth = {found.matrix.record['min_depth']}  # fewer reads count as missing"


def _samples(
    found: Found, folder: Path, tested: list[str], guessed: list[str], covariates: list[str]
) -> Iterator[str]:
    if found.table.study.samples.path:
        yield f"path = {_path(found.table.path, folder)}"
    yield _decision(found, "id", found.id_column, f"matches {len(found.matched):,} samples")
    yield "# The other columns:"
    for name, column in list(found.matched.items())[:MOST_COLUMNS_LISTED]:
        yield f"#   {_toml(str(name))}: {_about_column(str(name), column)}"
    hint = "" if tested else f"   # {'a guess: ' * bool(guessed)}list the columns to test"
    yield f"phenotypes = {_toml(tested or guessed)}{hint}"
    hint = "" if covariates else "   # such as age, sex, cell fractions and batch"
    yield f"covariates = {_toml(covariates)}{hint}"
    table = found.matched
    batches = [n for n in covariates if n in table and _looks_like_batch(n, table[n])]
    yield f"categorical = {_toml(batches)}   # columns whose numbers are labels, not measurements"


def _looks_like_batch(name: str, column: "pd.Series[float]") -> bool:
    return column.dtype == float and Variable(name, column.to_numpy()).looks_like_batch()


def _about_column(name: str, column: "pd.Series[float]") -> str:
    gaps = f", {missing:,} missing" if (missing := column.isna().sum()) else ""
    if not column.count():
        return "empty"
    if names_an_index(name) and column.dtype == float and column.is_unique:
        return "row numbers"
    try:
        Variable.of(name, column)
    except InputError as fault:
        return " ".join(f"unclear: {fault}".split())
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = [shorten(level, 40, placeholder="…") for level in column.cat.categories]
        return f"text, {counted(len(levels), 'level')} ({examples(levels, 4)}){gaps}"
    if _looks_like_batch(name, column):
        return f"{column.nunique():,} numbers that look like batch labels{gaps}"
    if column.nunique() == 2:
        return f"two levels ({column.min():g}, {column.max():g}){gaps}"
    return f"numbers from {column.min():.4g} to {column.max():.4g}{gaps}"


def _summaries(found: Found, folder: Path, phenotypes: Sequence[str]) -> Iterator[str]:
    """Switched on only where it is clear which GWAS is for which phenotype."""
    paired = {}
    for name in phenotypes:
        word = re.compile(rf"(?<![a-z]){re.escape(name.lower())}(?![a-z])")
        named = [file for file in found.gwas if word.search(file.name.lower())]
        if len(named := named or (found.gwas if len(phenotypes) == 1 else [])) == 1:
            paired[name] = named[0]
    off = "" if found.mqtl and paired else "# "
    yield f"{off}[mqtl]   # published mQTLs and a GWAS can tell whether a site is a cause"
    yield f"{off}path = " + (_paths(found.mqtl, folder) or '"assoc_meta_all.csv.gz"')
    yield '# linkage = "eur.bed"      # a reference panel, to tell a second mQTL from the first'
    yield f'{off}[gwas]   # a file for each phenotype, or {{ path = "…", n = …, cases = … }}'
    for name, file in paired.items():
        yield f"{off}{_toml(name)} = {_path(file, folder)}   # check that it is of this trait"
    unpaired = [_path(file, folder) for file in found.gwas if file not in paired.values()]
    yield from (f"# bmi = {path}" for path in (unpaired if found.gwas else ['"bmi.tsv.gz"']))
