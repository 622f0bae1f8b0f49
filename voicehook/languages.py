from django.http import HttpRequest
from django.middleware.locale import LocaleMiddleware
from django.utils import translation


class LanguageMiddleware(LocaleMiddleware):
    """The admin's own words and its log are English, so Django's words there are too."""

    def process_request(self, request: HttpRequest) -> None:
        super().process_request(request)
        if request.path.startswith("/admin/") and request.path != "/admin/login/":
            translation.activate("en")
            request.LANGUAGE_CODE = "en"
