from django.urls import include, path

from evaluations.browse import panel, views

app_name = "browse"

_unit = [
    path("", panel.panel, name="unit"),
    path("detail/", panel.detail, name="detail"),
    path("content/", panel.whole_content, name="content"),
    path("attributes/", panel.attributes, name="attributes"),
    path("events/", panel.events, name="events"),
    path("results/<int:version_id>/", panel.metadata, name="metadata"),
    path("tree/<int:start>/earlier/", panel.more_nodes, {"direction": "earlier"}, name="earlier"),
    path("tree/<int:start>/later/", panel.more_nodes, {"direction": "later"}, name="later"),
]

urlpatterns = [
    path("spans/", views.spans, name="spans"),
    path("spans/again/", views.again, name="again"),
    path("spans/count/", views.count, name="count"),
    path("spans/complete/", views.complete, name="complete"),
    path("spans/first/", views.first_span, name="first_span"),
    path("spans/panel/<slug:scope>/<int:unit_id>/", panel.panel, name="panel"),
    path("spans/<int:unit_id>/", include(_unit)),
]
