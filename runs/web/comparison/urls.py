from django.urls import path

from runs.web.comparison import actions, cell, permalink

urlpatterns = [
    path("p/<str:project>/comparisons/", permalink.saved, name="comparisons"),
    path("c/<str:id>", permalink.permalink, name="comparison"),
    path("c/<str:id>/", permalink.without_slash, name="comparison-with-slash"),
    path("c/<str:id>/embed/", permalink.embedded, name="embed"),
    path("c/<str:id>/charts/<str:name>.json", permalink.chart, name="chart"),
    path("c/<str:id>/cells/<int:index>/", cell.cell_page, name="cell"),
    path("c/<str:id>/cells/<int:index>/<str:name>.json", cell.cell_chart, name="cell-chart"),
    path("c/<str:id>/save/", actions.save, name="save-comparison"),
    path("c/<str:id>/describe/", actions.describe, name="describe-comparison"),
    path("c/<str:id>/share/", actions.share, name="share-comparison"),
    path("c/<str:id>/pin/", actions.pin, name="pin-comparison"),
    path("c/<str:id>/expect/", actions.expect, name="expect-difference"),
    path("c/<str:id>/delete/", actions.delete, name="delete-comparison"),
]
