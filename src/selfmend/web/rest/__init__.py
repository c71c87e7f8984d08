"""The JSON routes under /api, and the metrics for Prometheus."""
