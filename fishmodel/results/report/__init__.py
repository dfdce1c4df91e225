"""One self-contained HTML page about one or several fits."""

from fishmodel.results.report.page import Report, report

__all__ = ["Report", "report"]
