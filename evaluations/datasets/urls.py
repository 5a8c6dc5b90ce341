from django.urls import path

from evaluations.datasets import views

app_name = "datasets"
urlpatterns = [
    path("datasets/", views.datasets, name="list"),
    path("datasets/new/", views.new, name="new"),
    path("datasets/add/", views.add_matching, name="add_matching"),
    path("datasets/add/<str:scope>/<int:unit_id>/", views.add, name="add"),
    path("datasets/<uuid:dataset_id>/", views.detail, name="detail"),
    path("datasets/<uuid:dataset_id>/delete/", views.delete, name="delete"),
    path("datasets/<uuid:dataset_id>/examples/new/", views.new_example, name="new_example"),
    path("datasets/<uuid:dataset_id>/<int:example_id>/", views.example, name="example"),
    path("datasets/<uuid:dataset_id>/<int:example_id>/remove/", views.remove_example, name="remove_example"),
]
