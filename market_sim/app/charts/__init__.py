"""ECharts options, as plain data. Names go in as data and never into a formatter, so they stay text."""
