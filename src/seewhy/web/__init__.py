"""HTML reports and the local search page. Internal."""
