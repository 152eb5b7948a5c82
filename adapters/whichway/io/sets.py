"""Sets of genes or of sites: GMT files, the EWAS Catalog's download, or any table of members."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from whichway.io.annotation.columns import GENE, SITE
from whichway.io.annotation.lists import text_lines
from whichway.io.annotation.names import split_lists
from whichway.io.text.cells import separator_in, split_line
from whichway.io.text.files import suffix_of
from whichway.io.text.spelling import present
from whichway.io.text.tables import read_header, read_table
from whichway_core import InputError
from whichway_core.errors import examples

SET = ("set", "set_name", "gs_name", "trait", "traits", "pathway", "term", "phenotype", "category")
STUDY = "StudyID"
# "ID" and "Name" head a column of sets as often as one of sites.
MEMBER = tuple(name for name in (*SITE, *GENE) if name not in ("ID", "Name"))


@dataclass(frozen=True, eq=False)
class SetFile:
    """`members` has a row for each `set` and `member`, repeated where several studies report it."""

    path: Path
    members: pd.DataFrame
    descriptions: dict[str, str]


def set_files(paths: Sequence[Path]) -> list[Path]:
    """With the EWAS Catalog's table of studies, where it lies beside its results."""
    beside = (path.with_name(path.name.replace("results", "studies")) for path in paths)
    return list(dict.fromkeys([*paths, *(path for path in beside if path.exists())]))


def columns_in(path: Path) -> tuple[str | None, str] | None:
    """A table's columns of members and of sets; None for GMT. A table of studies has no members."""
    if suffix_of(path) == ".gmt":
        return None
    header = read_header(path, expect=(*MEMBER, *SET, STUDY))
    members, sets = present(header, MEMBER), present(header, (*SET, STUDY))
    if not (members and sets) and not (len(sets) > 1 and present(header, [STUDY])):
        raise InputError(
            f"{path} is not a file of sets: its columns are {examples(header, 6)}. Give a table "
            "with a column `site` or `gene`, and one `set` or `trait`; or end a GMT's name in .gmt."
        )
    return members[0] if members else None, sets[0]


def read_sets(paths: Sequence[Path]) -> list[SetFile]:
    files = {path: columns_in(path) for path in set_files(paths)}
    traits: dict[str, str] = {}
    for path, columns in files.items():
        if columns and not columns[0]:
            studies = read_table(path, columns=[STUDY, columns[1]])
            ids = studies[present(studies.columns, [STUDY])[0]]
            traits |= dict(zip(ids, studies[columns[1]], strict=True))
    return [
        _table(path, columns[0], columns[1], traits) if columns and columns[0] else _gmt(path)
        for path, columns in files.items()
        if path in paths and (not columns or columns[0])
    ]


def _table(path: Path, member: str, name: str, traits: dict[str, str]) -> SetFile:
    table = read_table(path, columns=[member, name])
    codes, found = pd.factorize(table[name])
    names = pd.Series([traits.get(one) or one for one in found], dtype="str")
    # "Age" and "age" are one trait, whatever spaces or form of accents they were typed with.
    alike = names.str.normalize("NFKC").str.casefold().str.replace(" +", " ", regex=True)
    names = names.groupby(alike).transform("first")
    members = pd.DataFrame({"set": names.array.take(codes), "member": table[member]})
    if present([member], GENE):
        genes = split_lists(members["member"])
        members = members.loc[genes.index].assign(member=genes.array)
    return SetFile(path, members[(members != "").all(axis=1)], {})


def _gmt(path: Path) -> SetFile:
    """A line for each set: its name, a description and its members, between tabs."""
    sets, members, descriptions = list[str](), [], {}
    for lines in text_lines(path):
        for number, line in lines[(lines != "") & ~lines.str.startswith("#")].items():
            mark = separator_in(line)
            name, *rest = (
                line.replace('"', "").split(mark) if mark == "\t" else split_line(line, mark)
            )
            if mark == " " or not rest:
                if not sets and lines.str.contains("\t").any():
                    continue  # A title.
                raise InputError(
                    f"{path}, line {number}: a GMT line has a name, a description and the members, "
                    "with tabs between them. This one has no tab."
                )
            descriptions[name := name.strip()], *listed = rest
            sets += [name] * len(listed)
            members += listed
    # Some of Enrichr's libraries put a weight after each gene.
    names = pd.Series(members, dtype="str").str.replace(r",[\d.]+$", "", regex=True).str.strip()
    table = pd.DataFrame({"set": sets, "member": names})
    return SetFile(path, table[table["member"] != ""], descriptions)
