from django.urls import path

from evaluations.traces import api

urlpatterns = [path("traces/<str:trace_id>/tags", api.TraceTags.as_view())]
