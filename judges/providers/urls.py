from django.urls import path

from judges.providers import views

app_name = "providers"

urlpatterns = [
    path("settings/providers/", views.providers, name="list"),
    path("settings/providers/new/", views.edit, name="new"),
    path("settings/providers/<int:provider_id>/", views.edit, name="edit"),
    path("settings/providers/<int:provider_id>/test/", views.test, name="test"),
    path("settings/providers/<int:provider_id>/price/", views.price, name="price"),
    path("settings/providers/<int:provider_id>/default/", views.make_default, name="make_default"),
    path("settings/providers/<int:provider_id>/delete/", views.delete, name="delete"),
]
