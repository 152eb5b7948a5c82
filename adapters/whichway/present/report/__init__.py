"""report.html: one page that needs no other file, makes no request and names no sample."""

from whichway.results.result import Result


def render_report(result: Result) -> str:
    from whichway.present.report.page import render

    return render(result)
