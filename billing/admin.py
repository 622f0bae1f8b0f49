from django.contrib import admin

from billing.models import Budget


@admin.register(Budget)
class BudgetAdmin(admin.ModelAdmin[Budget]):
    list_display = ["account", "limit_microusd"]
