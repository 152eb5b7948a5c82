"""Time every feature beside its peer, and print Markdown tables.

    python benchmarks/speed SCRATCH [--matrixeqtl RSCRIPT] [--peers PYTHON] [--avx2] [--only …]

It needs Rscript with limma and data.table on OpenBLAS, GNU time, 40 GB in SCRATCH and 16 GB of
memory. RSCRIPT has MatrixEQTL, and PYTHON has lingam and fastkde.
"""

import argparse
import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import memory
import scans
import single_statistics
import studies
from cohorts import print_table

WITHOUT_AVX512 = {
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi,+bmi2",
    "OPENBLAS_CORETYPE": "Haswell",
    "ARROW_USER_SIMD_LEVEL": "AVX2",
}
SECTIONS = {
    "defaults": (["300,000 × 504", "whichway", "MatrixEQTL", "Ratio"], studies.defaults),
    "memory": (["In memory", "whichway", "MatrixEQTL", "limma"], scans.in_memory),
    "irregular": (["Sites", "Complete", "20% missing", "60% zeros"], scans.irregular_sites),
    "features": (["200,000 × 500", "Time", "Over the plain scan"], scans.features),
    "parts": (["Feature", "Small, Python", "Command", "Large, Python", "Command"], studies.parts),
    "biobank": (["Run", "Processor time", "A person", "Peak memory"], studies.biobank),
    "files": (["From files", "whichway", "R", "Ratio"], scans.from_files),
    "large": (["Run", "Time", "Peak memory"], scans.large),
    "huge": (["Run", "Time", "Peak memory"], memory.rows),
    "commands": (["Command", "Time"], scans.commands),
    "stages": (["Scan", "Time", "Per site"], scans.other_stages),
    "statistics": (
        ["Statistic", "In a batch", "One call", "One call, n = 10⁶", "Peer", "Ratio"],
        single_statistics.rows,
    ),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("scratch", type=Path)
parser.add_argument("--matrixeqtl", default="Rscript")
parser.add_argument("--avx2", action="store_true", help="Switch AVX-512 off everywhere.")
parser.add_argument("--peers", type=Path)
parser.add_argument("--shrink", type=int, default=1, help="Divide the sites of `studies` by this.")
parser.add_argument("--people", type=int, nargs="+", default=[2_000, 6_000, 18_000])
parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
arguments = parser.parse_args()
if arguments.avx2 and not WITHOUT_AVX512.items() <= os.environ.items():
    os.execve(sys.executable, [sys.executable, *sys.argv], os.environ | WITHOUT_AVX512)
arguments.scratch.mkdir(parents=True, exist_ok=True)
for section in arguments.only:
    headers, rows = SECTIONS[section]
    print_table(headers, rows(arguments))
