from django.urls import path

from evaluations.alerts import views

app_name = "alerts"

urlpatterns = [
    path("alerts/", views.alerts, name="list"),
    path("alerts/<uuid:uid>/", views.firing, name="firing"),
    path("alerts/versions/<int:version_id>/test/", views.send_test, name="test"),
    path("alerts/deliveries/<int:delivery_id>/retry/", views.retry, name="retry"),
    path("alerts/webhooks/new/", views.add_webhook, name="add_webhook"),
    path("alerts/webhooks/<int:webhook_id>/remove/", views.remove_webhook, name="remove_webhook"),
    path("alerts/webhooks/<int:webhook_id>/test/", views.send_webhook_test, name="test_webhook"),
]
