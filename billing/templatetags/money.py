from django.template import Library
from django.utils.translation import gettext as _

from billing.models import Price, Unit
from billing.money import dollars

register = Library()
register.filter(dollars)


@register.simple_tag
def price_a_minute(provider: str, model: str, free: bool) -> str:
    price = Price.objects.filter(provider=provider, item=model, unit=Unit.MILLISECONDS).first()
    if price and price.microusd:
        return _("%(price)s a minute") % {"price": dollars(price.microusd)}
    return _("free") if price or free else _("price not set")
