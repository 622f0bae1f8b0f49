from django.urls import path

from calls.telephone import callbacks, views

app_name = "telephone"
urlpatterns = [
    path("settings/telephone", views.settings_page, name="settings"),
    path("telephone/incoming", callbacks.incoming, name="incoming"),
    path("telephone/status", callbacks.status, name="status"),
    path("telephone/<uuid:phone_call_id>/status", callbacks.status, name="status"),
    path("telephone/<uuid:phone_call_id>/steps/<int:step>", callbacks.step, name="step"),
]
