"""The report of a meta-analysis: one page that needs no other file, and runs no script."""

from whichway.present.meta_report.page import render_meta_report

__all__ = ["render_meta_report"]
