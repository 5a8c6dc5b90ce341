from django.urls import path

from evaluations.overview import views

app_name = "overview"
urlpatterns = [
    path("", views.home, name="home"),
    path("evaluators/<uuid:judge_id>/", views.overview, name="judge"),
    path("evaluators/<uuid:judge_id>/results/", views.results, name="results"),
]
