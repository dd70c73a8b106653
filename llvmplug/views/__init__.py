"""From results to text, JSON and HTML. Internal: names here may change."""
