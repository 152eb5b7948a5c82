"""The public address of a study's report, which stays put when `whichway.present` is rearranged."""

from whichway.present.report import render_report

__all__ = ["render_report"]
