from django.urls import path

from evaluations.traces import api

urlpatterns = [
    path("v1/traces", api.Export.as_view()),
    path("otel/v1/traces", api.Export.as_view()),
    path("api/public/otel/v1/traces", api.LangfuseExport.as_view()),
]
