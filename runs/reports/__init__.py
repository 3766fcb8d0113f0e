"""One outline of a comparison, its writers, and the charts."""
