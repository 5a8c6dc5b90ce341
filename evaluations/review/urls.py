from django.urls import path

from evaluations.review.pages import evidence, labelling, promotion

app_name = "review"
urlpatterns = [
    path("review/", labelling.home, name="home"),
    path("review/<uuid:judge_id>/", labelling.queue, name="queue"),
    path("labels/<str:scope>/<int:unit_id>/", labelling.labels, name="labels"),
    path("evaluators/<uuid:judge_id>/compare/", evidence.compare, name="compare"),
    path("evaluators/<uuid:judge_id>/agreement/", evidence.agreement, name="agreement"),
    path("evaluators/<uuid:judge_id>/gates/", promotion.gates, name="gates"),
    path("evaluators/<uuid:judge_id>/promote/", promotion.promote, name="promote"),
    path("evaluators/<uuid:judge_id>/promote/evidence/", promotion.evidence, name="evidence"),
    path("evaluators/<uuid:judge_id>/promote/close/", promotion.close_request, name="close_request"),
    path("evaluators/<uuid:judge_id>/rescore/", promotion.rescore, name="rescore"),
]
