"""Watches, which judge each new build, and the alerts that they raise."""
