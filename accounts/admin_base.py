"""What the admin's pages for accounts, tokens and calls share."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, TypeVar

from django.contrib import admin, messages
from django.db import DEFAULT_DB_ALIAS
from django.db.models import Model
from django.db.models.deletion import Collector
from django.http import HttpRequest

M = TypeVar("M", bound=Model)


class DiscreetAdmin(admin.ModelAdmin[M]):
    change_form_template = "admin/with_buttons.html"

    def buttons_for(self, request: HttpRequest, obj: M) -> list[str]:
        """The list's actions that are offered on this object's own page."""
        return []

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        actions, shown = self.get_actions(request), context["original"]
        offered = self.buttons_for(request, shown) if shown else []
        context["buttons"] = {name: action[2] for name in offered if (action := actions.get(name))}
        return super().render_change_form(request, context, *args, **kwargs)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """What would go with them is only counted: a name can be somebody's words, and receipts run to millions."""
        doomed, counts = Collector(DEFAULT_DB_ALIAS), Counter[type[Model]]()
        doomed.collect(list(objs))
        counts.update({model: len(rows) for model, rows in doomed.data.items()})
        for rows in doomed.fast_deletes:
            counts[rows.model] += rows.count()
        named = {model._meta.verbose_name_plural: n for model, n in (+counts).items() if not model._meta.auto_created}
        forbidden = {self.opts.verbose_name for obj in objs if not self.has_delete_permission(request, obj)}
        return list(map(str, objs)), named, forbidden, []

    def report(self, request: HttpRequest, changed: Iterable[M], what: str) -> None:
        """In the log, with who did it, and on the next page."""
        names = [self.log_change(request, obj, f"{what}.").object_repr for obj in changed]
        if names:
            self.message_user(request, f"{what}: {', '.join(names)}.", messages.SUCCESS)
        else:
            self.message_user(request, "There was nothing to change.", messages.WARNING)


class ReadOnlyAdmin(DiscreetAdmin[M]):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return False
