"""Moving to whichway.data."""

from whichway.data.p_values import as_p as as_p
