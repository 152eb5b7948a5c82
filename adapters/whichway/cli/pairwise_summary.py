"""What `whichway pairwise` prints and writes."""

from pathlib import Path

import pandas as pd
import pyarrow as pa

from whichway.cli.pair_summary import arrows_of
from whichway.cli.terminal import console, table
from whichway.data.phrases import counted
from whichway.present.wording import p_text, probability_text
from whichway.results.table_files import write_tsv
from whichway_core import InputError

MOST_SHOWN = 40


def check_output(output: Path, source: Path) -> None:
    if output.exists() and source.exists() and output.samefile(source):
        raise InputError(f"The output {output} is the table itself. Choose another file.")
    if output.is_dir() or not output.parent.is_dir():
        raise InputError(f"The output {output} must be a file in a folder that exists.")


def write_pairs(pairs: pd.DataFrame, output: Path) -> None:
    write_tsv(pa.Table.from_pandas(pairs, preserve_index=False), output)


def show_pairs(pairs: pd.DataFrame, alpha: float, output: Path | None) -> None:
    screen, hits = console(), pairs[pairs["q"] <= alpha]
    tested = counted(int(pairs["p"].count()), "pair")
    screen.print(f"{len(hits):,} of {tested} are related at q ≤ {alpha:g}.", style="bold")
    for name, why in pairs.attrs["skipped"].items():
        screen.print(f"Column {name!r} left out ({why}).")
    for note, count in pairs["note"][pairs["p"].isna()].value_counts().items():
        screen.print(f"{counted(count, 'pair')} not tested: {note}")
    if len(hits):
        rows = (
            [
                *(row["x"], row["y"], f"{row['n']:,}", row["pattern"], p_text(row["log10_p"])),
                *(
                    probability_text(row["q"]),
                    arrows_of(row["x"], row["y"]).get(row["call"], row["call"]),
                ),
                row["reason"],
            ]
            for row in hits.head(MOST_SHOWN).to_dict("records")
        )
        screen.print(table(["x", "y", "n", "pattern", "p", "q", "call", "reason"], rows))
    if len(hits) > MOST_SHOWN:
        screen.print(f"… and {len(hits) - MOST_SHOWN:,} more.")
    if (hits["basis"] != "").any():
        screen.print("Each call sees two columns alone, and cannot exclude a common cause.")
    screen.print(f"Every pair is in {output}." if output else "Add -o FILE to save every pair.")
