from django.urls import path

from evaluations.live import views

app_name = "live"

urlpatterns = [
    path("live/banner/", views.banner, name="banner"),
    path("live/<slug:scope>/<int:unit_id>/", views.why, name="reasons"),
    path("live/<slug:scope>/<int:unit_id>/score/<uuid:judge_id>/<int:target_id>/", views.score_now, name="score"),
    path("evaluators/<uuid:judge_id>/health/", views.judge_health, name="health"),
    path("evaluators/<uuid:judge_id>/discard/", views.discard, name="discard"),
]
