from django.urls import URLPattern, path, re_path

from runs.api import (
    base,
    comparisons,
    curation,
    experiments,
    host_noise,
    profiles,
    projects,
    run_exports,
    runs,
    schema,
    upload_groups,
    uploads,
    watches,
)
from runs.api import comparison_exports as exports
from runs.api.projects import ProjectHistory

app_name = "api"

_PROJECT = "projects/<str:project>/"

urlpatterns: list[URLPattern] = [
    path(f"{_PROJECT}uploads/", uploads.Uploads.as_view(), name="uploads"),
    path(f"{_PROJECT}uploads/several/", upload_groups.UploadGroup.as_view(), name="upload-group"),
    path(f"{_PROJECT}experiments/", experiments.Experiments.as_view(), name="experiments"),
    path(f"{_PROJECT}facts/", uploads.Facts.as_view(), name="facts"),
    path("uploads/<str:id>/", uploads.OneUpload.as_view(), name="upload"),
    path("uploads/<str:id>/raw/", uploads.RawUpload.as_view(), name="raw"),
    path(f"{_PROJECT}runs/", runs.Runs.as_view(), name="runs"),
    path("runs/<str:id>/", runs.OneRun.as_view(), name="run"),
    path("runs/<str:id>/series/", runs.RunSeries.as_view(), name="series"),
    path(f"{_PROJECT}runs/edit/", curation.EditRuns.as_view(), name="edit-runs"),
    path(f"{_PROJECT}runs/delete/", curation.DeleteRuns.as_view(), name="delete-runs"),
    path(f"{_PROJECT}hosts/rename/", curation.RenameHost.as_view(), name="rename-host"),
    path(f"{_PROJECT}hosts/rename/undo/", curation.UndoRename.as_view(), name="undo-rename"),
    path(f"{_PROJECT}changes/", curation.Changes.as_view(), name="changes"),
    path("projects/", projects.Projects.as_view(), name="projects"),
    path(_PROJECT, projects.OneProject.as_view(), name="project"),
    path(f"{_PROJECT}dimensions/", projects.ProjectDimensions.as_view(), name="dimensions"),
    path(f"{_PROJECT}hosts/", projects.Hosts.as_view(), name="hosts"),
    path(f"{_PROJECT}hosts/periods/", projects.HostPeriods.as_view(), name="host-periods"),
    path(f"{_PROJECT}hosts/noise/", host_noise.NoiseOfHost.as_view(), name="host-noise"),
    path(f"{_PROJECT}comparisons/", comparisons.Comparisons.as_view(), name="comparisons"),
    path("comparisons/<str:id>/", comparisons.OneComparison.as_view(), name="comparison"),
    path(
        "comparisons/<str:id>/runs/", comparisons.ComparisonRuns.as_view(), name="comparison-runs"
    ),
    path("comparisons/<str:id>/refresh/", comparisons.Refresh.as_view(), name="refresh"),
    path("comparisons/<str:id>/export.csv", exports.AsCSV.as_view(), name="export-csv"),
    path("comparisons/<str:id>/export.md", exports.AsMarkdown.as_view(), name="export-md"),
    path("comparisons/<str:id>/export.txt", exports.AsText.as_view(), name="export-txt"),
    path("comparisons/<str:id>/export.svg", exports.AsSVG.as_view(), name="export-svg"),
    path("comparisons/<str:id>/export.html", exports.AsHTML.as_view(), name="export-html"),
    path("comparisons/<str:id>/cells/<int:index>/", exports.OneCell.as_view(), name="cell"),
    path("comparisons/<str:id>/charts/", exports.Charts.as_view(), name="charts"),
    path(
        "comparisons/<str:id>/charts/<str:name>/",
        exports.OneChart.as_view(),
        name="chart",
    ),
    path(f"{_PROJECT}runs/export.csv", run_exports.RunsAsCSV.as_view(), name="runs-csv"),
    path(f"{_PROJECT}runs/export.jsonl", run_exports.RunsAsJSONLines.as_view(), name="runs-jsonl"),
    path("runs/<str:id>/profiles/", profiles.RunProfiles.as_view(), name="profiles"),
    path("runs/<str:id>/profiles/<str:profile>/", profiles.OneProfile.as_view(), name="profile"),
    path(
        "comparisons/<str:id>/cells/<int:index>/profile/",
        profiles.CellDifference.as_view(),
        name="cell-profile",
    ),
    path(f"{_PROJECT}watches/", watches.Watches.as_view(), name="watches"),
    path(f"{_PROJECT}watches/<str:watch>/", watches.OneWatch.as_view(), name="watch"),
    path(f"{_PROJECT}alerts/", watches.Alerts.as_view(), name="alerts"),
    path("alerts/<str:id>/", watches.OneAlert.as_view(), name="alert"),
    path("schema/", schema.schema, name="schema"),
    path("docs/", schema.docs, name="docs"),
    path(f"{_PROJECT}history/", ProjectHistory.as_view(), name="history"),
    re_path(r"^(?P<route>.*)$", base.no_such_route),
]
