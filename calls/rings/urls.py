from django.urls import path

from calls.rings import views

urlpatterns = [
    path("settings/rings", views.rings, name="rings"),
    path("settings/rings/quiet-hours", views.set_quiet_hours, name="quiet-hours"),
    path("settings/rings/webhooks", views.add_webhook, name="add-webhook"),
    path("settings/rings/webhooks/<uuid:webhook_id>/remove", views.remove_webhook, name="remove-webhook"),
    path("settings/rings/devices/<uuid:device_id>/remove", views.remove_device, name="remove-device"),
]
