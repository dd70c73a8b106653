"""One self-contained web page for an analysis, a scan or a comparison."""
