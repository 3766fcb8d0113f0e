from django.contrib.auth.decorators import login_required
from django.db import IntegrityError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from runs.models import User
from runs.projects import create_project, require_creator
from runs.web.access.forms import ProjectForm


@login_required
@require_http_methods(["GET", "HEAD", "POST"])
def new_project(request: HttpRequest) -> HttpResponse:
    assert isinstance(request.user, User)
    require_creator(request.user)
    form = ProjectForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        try:
            create_project(form.instance, request.user)
        except IntegrityError:
            # Someone took the name since it was checked. Checking again says so.
            form = ProjectForm(request.POST)
        else:
            return redirect(form.instance)
    return render(request, "access/new_project.html", {"form": form})
