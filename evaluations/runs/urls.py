from django.urls import path

from evaluations.runs import services, views

app_name = "runs"
urlpatterns = [
    path("runs/", views.run_list, name="list"),
    path("runs/<uuid:run_id>/", views.detail, name="detail"),
    path("runs/<uuid:run_id>/cancel/", views.change, {"service": services.cancel_run}, name="cancel"),
    path("runs/<uuid:run_id>/resume/", views.resume, name="resume"),
    path("runs/<uuid:run_id>/retry/", views.change, {"service": services.retry_failures}, name="retry"),
    path("evaluators/<uuid:judge_id>/runs/", views.run_list, name="judge"),
    path("evaluators/<uuid:judge_id>/runs/new/", views.new, name="new"),
    path("evaluators/<uuid:judge_id>/runs/count/", views.count, name="count"),
]
