"""Is there an mQTL that is a signal of its own, and not an echo of the lead through linkage?"""

from dataclasses import dataclass

import numpy as np

from whichway_core import Floats, Mask
from whichway_core.locus import Locus

MOST_LINKED = 0.5  # r²; nearer the lead, too little of a variant is left to stand on its own.
# The variance of a correlation between a panel and a study, beyond that of sampling the panel.
PANEL_MISMATCH = 0.001
# Clumps are linked by up to r = 0.25 or so, which hands that share of the lead's z to another.
LEAST_CLUMP_SHARE = 0.25
# A panel of other people leaves false signals everywhere, which no few variants explain. So a
# second mQTL must be this many times as strong as whatever the best few leave over.
STANDS_OUT = 2.2
MOST_SIGNALS = 4
MOST_EXPLAINED = 0.9  # r² with the signals so far, beyond which a variant cannot be another.


@dataclass(frozen=True)
class SecondMqtl:
    """The best candidate's row, and its z in each study given the lead."""

    row: int
    on_site: float
    on_y: float
    by_panel: bool


def second_mqtl(locus: Locus, lead: int, eligible: Mask) -> SecondMqtl | None:
    """Among the `eligible` shared variants. None where their linkage with the lead is unknown."""
    shared = slice(locus.shared)
    on_site, on_y, clumped = locus.mqtl.z[shared], locus.gwas.z[shared], locus.clumped[shared]
    r, people = locus.linkage(lead) if locus.linkage else (np.full(locus.shared, np.nan), 1)
    eligible = eligible & (np.arange(locus.shared) != lead)
    if by_panel := bool(np.isfinite(r).any()):
        eligible &= r**2 < MOST_LINKED
        r = np.where(eligible, r, 0)
        spreads = [_spread(r**2, z[lead], people) for z in (on_site, on_y)]
        # A lead that only tags a stronger variant, which the GWAS lacks, leaves some of its signal.
        leftover = np.sqrt((1 - r**2) * max((locus.mqtl.z**2).max() - on_site[lead] ** 2, 0))
        on_site = on_site - r * on_site[lead]
        on_site = np.sign(on_site) * np.maximum(abs(on_site) - leftover, 0) / spreads[0]
        on_y = (on_y - r * on_y[lead]) / spreads[1]
    elif clumped[lead]:  # A lead that is not listed may be in any of the clumps.
        eligible &= clumped & (abs(on_site) > LEAST_CLUMP_SHARE * abs(on_site[lead]))
    else:
        return None
    on_site = np.where(eligible, on_site, 0)
    row = int(abs(on_site).argmax())
    return SecondMqtl(row, on_site[row], on_y[row], by_panel)


def panel_fits(locus: Locus, lead: int, second: SecondMqtl) -> bool:
    """Whether a few variants, with the panel's linkage, explain the mQTL study's other z-scores."""
    assert locus.linkage
    z, signals = locus.mqtl.z[: locus.shared], [lead, second.row]
    columns, people = locus.linkage(lead)
    while len(signals) <= MOST_SIGNALS:
        columns = np.column_stack([columns, locus.linkage(signals[-1])[0]])
        weights = columns @ np.linalg.inv(columns[signals])
        explained = np.minimum((weights * columns).sum(axis=1), 1)
        left = np.nan_to_num(abs(z - weights @ z[signals]) / _spread(explained, z[lead], people))
        if abs(second.on_site) > STANDS_OUT * left.max():
            return True
        if not (left := np.where(explained < MOST_EXPLAINED, left, 0)).any():
            break
        signals.append(int(left.argmax()))
    return False


def _spread(explained: Floats, z_lead: float, people: int) -> Floats:
    """The standard error of a z-score given others. The lead magnifies any error in linkage."""
    spread: Floats = np.sqrt(1 - explained + (1 / people + PANEL_MISMATCH) * z_lead**2)
    return spread
