from django.urls import path

from runs.web.curate import hosts, views

urlpatterns = [
    path("p/<str:project>/runs/edit/", views.edit_runs, name="edit-runs"),
    path("p/<str:project>/hosts/rename/", hosts.rename_host, name="rename-host"),
    path("p/<str:project>/hosts/rename/undo/", hosts.undo_rename, name="undo-rename"),
    path("p/<str:project>/changes/", views.changes, name="changes"),
    path("r/<str:id>/edit/", views.edit_run, name="edit-run"),
    path("u/<str:id>/delete/", views.delete_upload, name="delete-upload"),
]
