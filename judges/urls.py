from django.urls import path

from judges.pages import catalog, editor, history, installing, manage, saving

app_name = "judges"

urlpatterns = [
    path("evaluators/new/", catalog.new, name="new"),
    path("evaluators/create/", editor.create, name="create"),
    path("evaluators/editor/save/", saving.save, name="save"),
    path("evaluators/editor/as-code/", editor.as_code, name="as_code"),
    path("evaluators/editor/install/", installing.install, name="install"),
    path("evaluators/<uuid:judge_id>/edit/", editor.edit, name="edit"),
    path("evaluators/<uuid:judge_id>/versions/", history.versions, name="versions"),
    path("evaluators/<uuid:judge_id>/rollback/", history.rollback, name="rollback"),
    path("evaluators/<uuid:judge_id>/shadow/", history.shadow, name="shadow"),
    path("evaluators/<uuid:judge_id>/describe/", manage.describe, name="describe"),
    path("evaluators/<uuid:judge_id>/pause/", manage.pause, name="pause"),
    path("evaluators/<uuid:judge_id>/delete/", manage.delete, name="delete"),
]
