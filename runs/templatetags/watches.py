"""`{% open_alerts project %}` for the head of a page, and what is said of alerts."""

from django import template
from django.template.context import Context

from runs.access.rights import Right, Visitor, rights_of
from runs.watches import messages
from runs.web import alerts

register = template.Library()
register.inclusion_tag("watches/open.html")(alerts.open_alerts)
register.filter(messages.headline)
register.filter(messages.health_sentence)


@register.simple_tag(takes_context=True)
def may_watch(context: Context) -> bool:
    return Right.EDIT in rights_of(Visitor.of(context["request"]), context["project"])
