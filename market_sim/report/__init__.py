"""Self-contained HTML reports, with their figures as files beside them."""

from market_sim.report.page import Chart, write_page
from market_sim.report.writing import write_report

__all__ = ["Chart", "write_page", "write_report"]
