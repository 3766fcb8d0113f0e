"""The forms that attach a profile to a run, remove one, and open profiles to a shared link."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from runs.access.rights import Right, Visitor, comparison_for, run_for
from runs.compare import lifecycle
from runs.ingest import profiles
from runs.problems import Refusal
from runs.web.editing import go_to


@require_POST
def edit(request: HttpRequest, id: str) -> HttpResponse:
    visitor = Visitor.of(request)
    run = run_for(visitor, id, Right.EDIT)
    if public_id := request.POST.get("remove"):
        profiles.remove(run, public_id, visitor.name)
        message = "Removed the profile. Saved comparisons keep what they showed."
    elif files := request.FILES.getlist("file"):
        data = files[0].read(settings.LIMITS.profile_bytes + 1)
        _, is_new = profiles.attach(run, data, request.POST, visitor.name)
        message = "Attached the profile." if is_new else "The run has this profile already."
        message += " New comparisons show it in cells whose other side has one too."
    else:
        raise Refusal("invalid", "Choose a file of folded stacks or of `perf script` output.")
    return go_to(request, run.get_absolute_url(), message)


@require_POST
def share(request: HttpRequest, id: str) -> HttpResponse:
    comparison = comparison_for(Visitor.of(request), id, Right.EDIT)
    lifecycle.describe(comparison, shares_profiles=request.POST.get("profiles") == "yes")
    message = "Only those who may see the project can see its profiles."
    if comparison.shares_profiles:
        message = "The shared link now shows the profiles too, with the names of their functions."
    return go_to(request, comparison.get_absolute_url(), message)
