"""report.html: one page that needs no other file, makes no request and names no sample."""

from whichway.results.result import Tables
from whichway.results.stored import METHODS, REPORT


def render_report(result: Tables) -> str:
    """The page that a run writes into its result folder.

    Parameters
    ----------
    result
        From `ww.scan`, `ww.run`, `ww.meta_analyse` or `ww.open_results`.

    Returns
    -------
    The HTML, to be saved as UTF-8.
    """
    from whichway.present.report.page import render

    return render(result)


def documents(result: Tables) -> dict[str, str]:
    """The texts of a result folder, by their files' names."""
    from whichway.present.report.methods import methods

    return {REPORT: render_report(result), METHODS: methods(result).as_text()}
