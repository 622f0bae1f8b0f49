from django.template import Library

from billing.money import dollars

register = Library()
register.filter(dollars)
