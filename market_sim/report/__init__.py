"""Self-contained HTML reports, with their figures as files beside them."""

from market_sim.report.charts import write_report
from market_sim.report.page import Chart, write_page

__all__ = ["Chart", "write_page", "write_report"]
