from django.urls import path

from judges.pages import history, manage

app_name = "judges"

urlpatterns = [
    path("evaluators/<uuid:judge_id>/versions/", history.versions, name="versions"),
    path("evaluators/<uuid:judge_id>/rollback/", history.rollback, name="rollback"),
    path("evaluators/<uuid:judge_id>/shadow/", history.shadow, name="shadow"),
    path("evaluators/<uuid:judge_id>/describe/", manage.describe, name="describe"),
    path("evaluators/<uuid:judge_id>/pause/", manage.pause, name="pause"),
    path("evaluators/<uuid:judge_id>/delete/", manage.delete, name="delete"),
]
