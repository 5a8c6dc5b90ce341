from django.urls import path

from evaluations.experiments import views

app_name = "experiments"
urlpatterns = [
    path("example-runs/", views.experiments, name="list"),
    path("example-runs/<int:experiment_id>/", views.detail, name="detail"),
    path("example-runs/<int:experiment_id>/delete/", views.delete, name="delete"),
    path("example-runs/<int:experiment_id>/<int:example_id>/", views.example, name="example"),
    path("datasets/<uuid:dataset_id>/runs/", views.experiments, name="of_dataset"),
    path("datasets/<uuid:dataset_id>/runs/new/", views.new, name="new"),
    path("outside-scores/<str:scope>/<int:unit_id>/", views.outside, name="outside"),
]
