"""The copy of a study that its result folder keeps."""

from typing import Any

import pandas as pd

from whichway.design.variables import Variable
from whichway.study.config import Study


def shareable_study(study: Study, samples: pd.DataFrame) -> dict[str, Any]:
    """Every key, but with only the length of a subset's list if it could name people."""
    copy = study.model_dump(mode="json")
    for keys in (copy["samples"], *copy["analyses"]):
        for name, wanted in keys["subset"].items():
            is_list = isinstance(wanted, list) and name in samples
            if is_list and Variable.of(name, samples[name], numeric=True).could_name_people():
                keys["subset"][name] = {"listed": len(wanted)}
    return copy
