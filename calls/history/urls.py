from django.urls import path

from calls.history import views

app_name = "history"
urlpatterns = [
    path("", views.listing, name="list"),
    path("<uuid:call_id>", views.detail, name="call"),
    path("<uuid:call_id>.md", views.export_markdown, name="markdown"),
    path("<uuid:call_id>.json", views.export_json, name="json"),
    path("<uuid:call_id>/images/<uuid:file_id>", views.image, name="image"),
    path("<uuid:call_id>/delete", views.delete, name="delete"),
]
