"""What is said of the input files: counts and base names, never an id or a path."""

from collections import Counter
from pathlib import PureWindowsPath

from whichway.data.phrases import counted, listed
from whichway.results.record import Record

REPEATS = {"average": "averaged", "first": "first one kept", "drop": "dropped"}
CHECKSUM_DIGITS = 12


def left_out(record: Record) -> list[str]:
    """What was dropped before any phenotype was looked at."""
    inputs, counts = record.get("inputs", {}), record.get("unmatched", {})
    samples, lines = inputs.get("samples", {}), []
    unmatched = {
        "in the matrix but not the sample table": counts.get("only_in_matrix", 0),
        "in the sample table but not the matrix": counts.get("only_in_table", 0),
        "without an id": samples.get("without_id", 0),
    }
    if any(unmatched.values()):
        lines.append(f"Samples left out ({listed({k: n for k, n in unmatched.items() if n})}).")
    if repeated := counts.get("repeated"):
        policy = REPEATS.get(samples["repeats"], samples["repeats"])
        lines.append(f"Repeated samples: {counted(repeated, 'set')} ({policy}).")
    if columns := inputs.get("matrix", {}).get("columns_left_out"):
        lines.append(f"Matrix columns not used ({listed(Counter(columns.values()))}).")
    if record["dropped"]:
        lines.append(f"Left out while reading ({listed(record['dropped'])}).")
    return [*lines, *inputs.get("genes", {}).get("notes", ())]


def input_files(record: Record) -> list[tuple[str, str, str]]:
    """(role, name, checksum). Files of one sample each are named after it, so they are counted."""
    if "study" not in record:
        return []
    study = record["study"]
    checksums = {file["path"]: file["sha256"][:CHECKSUM_DIGITS] for file in record["files"]}
    matrix = study["methylation"]["path"]
    roles = [
        ("Methylation", matrix[0] if len(matrix) == 1 else None),
        ("Samples", study["samples"]["path"]),
        ("Genes", study["genes"]["path"]),
        ("Positions", study["genes"]["positions"]),
        ("Candidates", study["genes"]["candidates"]),
        ("Exclusions", study["methylation"]["exclude"]),
        *(("Plugin", path) for path in study["plugins"]),
    ]
    named = [(role, path) for role, path in roles if isinstance(path, str) and path in checksums]
    files = [(role, base_name(path), checksums[path]) for role, path in named]
    if others := len(checksums.keys() - {path for _, path in named}):
        has_matrix = any(role == "Methylation" for role, _ in named)
        role = "Others" if has_matrix else "Methylation, and any others"
        files.append((role, counted(others, "file"), "in run.json"))
    return files


def base_name(path: str) -> str:
    return PureWindowsPath(path).name  # It splits at both kinds of slash.
