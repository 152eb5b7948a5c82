"""The level that others are naturally compared with: the controls, or those without the trait."""

import re
from collections.abc import Sequence

_NEGATION = r"no|non|not|never|without"
_CONTROL = (
    r"controls?|ctrl|ctl|ctr|con|hc|healthy|normal|normo\w+|placebo|vehicle|sham|mock|reference"
    r"|ref|wt|wild ?type|baseline|kontrollen?|gesund|témoins?"
)
_ABSENCE = (
    rf"{_NEGATION}|none|nein|nee|nej|neg|negative|absent|free|naive|benign"
    r"|un(affected|exposed|treated|infected|stimulated|vaccinated)|(non|never)(smok|drink|user)\w*"
)
# A level is marked if swapping these gives another level. Alone, `pre-eclampsia` is not.
_OPPOSITES = {"^(un|non)": "", "low": "high", "^pre": "post", "before": "after", "[-−]$": "+"}


def natural_reference(levels: Sequence[str]) -> str | None:
    """The level whose name marks it so, if any does: `control`, `never smoker`, `HIV-`.

    A word for controls counts most, then one for an absence, then being the lower of a pair. Among
    equals the shortest name wins, so that `control` comes before `disease control`.
    """
    names = [level.casefold() for level in levels]

    def marks(level: str) -> tuple[bool, bool, bool]:
        # "Not normal" is neither a control nor an absence.
        words = re.sub(rf"\b({_NEGATION}) ({_CONTROL})\b", "", " ".join(_words(level)))
        is_control, is_absence = (re.search(rf"\b({one})\b", words) for one in (_CONTROL, _ABSENCE))
        opposites = {re.sub(*pair, level.casefold()) for pair in _OPPOSITES.items()}
        is_lower = any(one in names for one in opposites - {level.casefold()})
        return bool(is_control), bool(is_absence), is_lower

    marked = [level for level in levels if any(marks(level))]
    return max(marked, key=lambda level: (marks(level), -len(_words(level))), default=None)


def _words(level: str) -> list[str]:
    """Those of `NonSmoker`, `non-smoker` and `NON_SMOKER2` are the same."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", level).casefold())
