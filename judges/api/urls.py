from django.urls import path

from judges.api import uploads, views

urlpatterns = [
    path("judges", views.Judges.as_view()),
    path("judges/action-groups", views.AllActionGroups.as_view()),
    path("judges/<uuid:judge_id>", views.OneJudge.as_view()),
    path("judges/<uuid:judge_id>/lookup", views.Lookup.as_view()),
    path("judges/<uuid:judge_id>/versions", views.Versions.as_view()),
    path("judges/<uuid:judge_id>/promote", views.Promote.as_view()),
    path("judges/<uuid:judge_id>/rollback", views.Rollback.as_view()),
    path("judges/<uuid:judge_id>/action-groups", views.ActionGroups.as_view()),
    path("behaviors/<uuid:behavior_id>", views.Behavior.as_view()),
    path("scorers/custom/bundle", uploads.UploadBundle.as_view()),
]
