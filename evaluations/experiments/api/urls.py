from django.urls import path

from evaluations.experiments.api import outside, runs

urlpatterns = [
    path("eval-queue/examples", runs.QueueExamples.as_view()),
    path("eval-results/examples", runs.RecordResults.as_view()),
    path("experiments/<str:run_id>", runs.Poll.as_view()),
    path("judge-results", outside.JudgeResults.as_view()),
]
