from django.urls import path

from evaluations.preview import views

app_name = "preview"

urlpatterns = [
    path("evaluators/editor/test/", views.test, name="test"),
    path("evaluators/editor/names/", views.names, name="names"),
    path("evaluators/editor/unit/<int:unit_id>/", views.unit, name="unit"),
]
