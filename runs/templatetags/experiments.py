"""`{% active_experiments project %}`, or with a host's name after it, for the head of a page."""

from django import template

from runs.web import experiments

register = template.Library()
register.inclusion_tag("experiments/active.html")(experiments.active_experiments)
