from django.urls import path

from evaluations.retention import views

app_name = "retention"

urlpatterns = [
    path("settings/data/", views.settings, name="settings"),
    path("settings/data/delete-project/", views.delete_project, name="delete_project"),
    path("traces/<int:pk>/delete/", views.delete_trace, name="delete_trace"),
]
