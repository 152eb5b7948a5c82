"""A methods section for a paper, from what each stage of the run recorded as done."""

from collections import defaultdict
from dataclasses import dataclass

import whichway
from whichway.data.phrases import counted
from whichway.present.wording import SCALES
from whichway.results.record import Passage, Record
from whichway.results.result import Result, Tables

INFLATION = Passage(
    stage="association",
    text="Inflation was measured by the genomic control factor λ.",
    references=[
        "Devlin B, Roeder K (1999). Genomic control for association studies. Biometrics 55, "
        "997–1004."
    ],
)
NOT_RECORDED = (
    "This result dates from before runs recorded their steps. The report.html in its folder has "
    "its methods."
)


@dataclass(frozen=True)
class Methods:
    """Works are numbered in the order in which they are first cited."""

    paragraphs: list[str]
    references: list[str]

    def as_text(self) -> str:
        works = "\n".join(f"{n}. {work}" for n, work in enumerate(self.references, start=1))
        return "\n\n".join([*self.paragraphs, *(["References", works] if works else [])]) + "\n"


def methods(result: Tables) -> Methods:
    record = result.record
    if not isinstance(result, Result):
        return Methods(record["methods"], record["references"])
    scale = f" (as {SCALES[record['scale']]})" if record["scale"] in SCALES else ""
    opening = (
        f"Methylation at {counted(result.site_count, 'site')}{scale} was analysed with "
        f"whichway {version(record)} (seed {record['seed']})."
    )
    if not record["methods"]:
        return Methods([opening, NOT_RECORDED], [])
    stages = defaultdict(list)
    has_lambda = any(found["lambda"] is not None for found in result.findings.values())
    for passage in record["methods"] + [INFLATION] * has_lambda:
        stages[passage["stage"]].append(passage)
    numbers: dict[str, int] = {}
    first, *others = (" ".join(_cited(one, numbers) for one in some) for some in stages.values())
    return Methods([f"{opening} {first}", *others], list(numbers))


def version(record: Record) -> str:
    return record.get("versions", {}).get("whichway", whichway.__version__)


def _cited(passage: Passage, numbers: dict[str, int]) -> str:
    cited = sorted(numbers.setdefault(work, len(numbers) + 1) for work in passage["references"])
    if not cited:
        return passage["text"]
    return f"{passage['text'].removesuffix('.')}\N{NO-BREAK SPACE}[{', '.join(map(str, cited))}]."
