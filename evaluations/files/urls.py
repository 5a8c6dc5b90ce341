from django.urls import path

from evaluations.files import views

app_name = "files"
urlpatterns = [
    path("import/", views.new_upload, name="import"),
    path("import/<int:pk>/", views.upload_page, name="upload"),
    path("import/<int:pk>/stop/", views.stop, name="stop"),
    path("import/<int:pk>/discard/", views.discard, name="discard"),
    path("export/", views.export, name="export"),
    path("evaluators/<uuid:pk>/export/", views.export_judge, name="export_judge"),
]
