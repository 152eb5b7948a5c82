"""The copy of a study and its inputs that a result folder keeps. Cohorts share it."""

from dataclasses import replace
from typing import Any

import pandas as pd

from whichway.design.variables import Variable
from whichway.results.record import PRIVATE, TableRecord
from whichway.results.result import Result
from whichway.results.term_table import TermTable
from whichway.study.config import Study

UNMATCHED = f"{PRIVATE}/unmatched"


def with_inputs(result: Result, inputs: dict[str, Any]) -> Result:
    """The record counts the ids that did not join one to one, and a private table lists them."""
    samples = dict(inputs["samples"])
    ids = {why: samples.pop(why) for why in ("only_in_matrix", "only_in_table", "repeated")}
    record = result.record
    record["inputs"] = inputs | {"samples": samples | {"respelt": len(samples["respelt"])}}
    record["unmatched"] = {why: len(listed) for why, listed in ids.items()}
    ids["repeated"] = [name for person in ids["repeated"] for name in dict.fromkeys(person)]
    if not (rows := [(name, why) for why, listed in ids.items() for name in listed]):
        return result
    record["tables"]["unmatched"] = TableRecord(file=UNMATCHED, stage="inputs", by_term=False)
    table = TermTable.of(pd.DataFrame(rows, columns=["sample", "reason"]), ())
    return replace(result, tables={**result.tables, "unmatched": table})


def shareable_study(study: Study, samples: pd.DataFrame) -> dict[str, Any]:
    """Every key, but with only the length of a subset's list if it could name people."""
    copy = study.model_dump(mode="json")
    for keys in (copy["samples"], *copy["analyses"]):
        for name, wanted in keys["subset"].items():
            is_list = isinstance(wanted, list) and name in samples
            if is_list and Variable.of(name, samples[name], numeric=True).could_name_people():
                keys["subset"][name] = {"listed": len(wanted)}
    return copy
