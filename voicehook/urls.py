from django.contrib import admin
from django.urls import include, path, re_path
from django.views.generic import TemplateView
from django.views.i18n import JavaScriptCatalog, set_language

import billing.views
import calls.conversations.views
import calls.machines.views
import calls.privacy.views
import calls.telegram.views
import calls.views
from calls.machines.download import FILE_NAME, bridgectl_wheel
from voicehook.api import api, no_such_endpoint
from voicehook.views import healthz, moved_static_file

admin.site.site_header = admin.site.site_title = "Voicehook"

urlpatterns = [
    path("", calls.views.home, name="home"),
    path("", api.urls),
    path("r/<slug:slug>", calls.views.room, name="room"),
    path("c/", calls.conversations.views.ended, name="ended-conversations"),
    path("c/<uuid:conversation_id>", calls.conversations.views.conversation, name="conversation"),
    path("agent/SKILL.md", calls.views.agent_guide),
    path("", include("accounts.urls")),
    path("", include("calls.rings.urls")),
    path("settings/telegram", calls.telegram.views.settings_page, name="telegram"),
    path("settings/data", calls.privacy.views.your_data, name="your-data"),
    path("", include("calls.telephone.urls")),
    path("usage", billing.views.usage, name="usage"),
    path("usage.csv", billing.views.export, name="usage-export"),
    path("settings/machines", calls.machines.views.machines, name="machines"),
    path("settings/machines/<int:pairing_id>/unpair", calls.machines.views.unpair, name="unpair"),
    path(f"bridgectl/{FILE_NAME}", bridgectl_wheel, name="bridgectl-wheel"),
    path("history/", include("calls.history.urls")),
    path("language", set_language, name="language"),
    path("translations.js", JavaScriptCatalog.as_view(), name="translations"),
    path("offline", TemplateView.as_view(template_name="offline.html"), name="offline"),
    path("service-worker.js", TemplateView.as_view(template_name="service_worker.js", content_type="text/javascript")),
    re_path(r"^static/(?:[0-9a-f]{8}/)?(?P<path>\w[\w./-]*)$", moved_static_file),
    path("healthz", healthz),
    path("admin/", admin.site.urls),
    re_path("^api/", no_such_endpoint),
]
