"""Tags and filters that every template has."""

from datetime import datetime

from django.conf import settings
from django.template import Library
from django.templatetags.static import static
from django.urls import reverse
from django.utils.html import format_html

register = Library()


@register.simple_tag
def icon(name: str) -> str:
    sprite = static("vendor/lucide/icons.svg")
    return format_html('<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', sprite, name)


@register.filter
def duration_until(start: datetime, end: datetime) -> str:
    minutes, seconds = divmod(round((end - start).total_seconds()), 60)
    return f"{minutes} min" if minutes else f"{seconds} s"


@register.simple_tag
def is_checkout() -> bool:
    return settings.PAGES != settings.PACKAGE


@register.simple_tag
def bridgectl_download() -> str:
    """Empty while the server has no address for other machines."""
    return settings.PUBLIC_URL and settings.PUBLIC_URL + reverse("bridgectl-wheel")
