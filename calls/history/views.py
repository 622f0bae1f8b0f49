from uuid import UUID

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from accounts.views import SignedInRequest
from calls.files import file_response
from calls.history.export import as_json, as_markdown, decisions_of, outcome
from calls.history.search import past_calls
from calls.models import Call
from voicehook.schema import printable

CALLS_A_PAGE = 20
LONGEST_QUERY = 200


def past_call(request: SignedInRequest, call_id: UUID) -> Call:
    return get_object_or_404(past_calls(request.user), pk=call_id)


def download(call: Call, suffix: str, response: HttpResponse) -> HttpResponse:
    name = f"voicehook-{call.started_at:%Y-%m-%d-%H%M}.{suffix}"
    response["Content-Disposition"] = content_disposition_header(True, name) or ""
    return response


@never_cache
@login_required
def listing(request: SignedInRequest) -> HttpResponse:
    query = printable(request.GET.get("q", "")[:LONGEST_QUERY]).strip()
    page = Paginator(past_calls(request.user, query), CALLS_A_PAGE).get_page(request.GET.get("page"))
    return render(request, "history/list.html", {"page": page, "query": query})


@never_cache
@login_required
def detail(request: SignedInRequest, call_id: UUID) -> HttpResponse:
    call = past_call(request, call_id)
    decisions = [(question, outcome(question)) for question in decisions_of(call)]
    return render(request, "history/call.html", {"call": call, "decisions": decisions, "cards": call.cards.all()})


@never_cache
@login_required
def export_markdown(request: SignedInRequest, call_id: UUID) -> HttpResponse:
    call = past_call(request, call_id)
    return download(call, "md", HttpResponse(as_markdown(call), content_type="text/markdown; charset=utf-8"))


@never_cache
@login_required
def export_json(request: SignedInRequest, call_id: UUID) -> HttpResponse:
    call = past_call(request, call_id)
    return download(call, "json", JsonResponse(as_json(call), json_dumps_params={"ensure_ascii": False, "indent": 2}))


@login_required
def image(request: SignedInRequest, call_id: UUID, file_id: UUID) -> HttpResponse:
    return file_response(get_object_or_404(past_call(request, call_id).files, pk=file_id))


@require_POST
@login_required
def delete(request: SignedInRequest, call_id: UUID) -> HttpResponse:
    past_call(request, call_id).delete()
    messages.success(request, _("The call is deleted."))
    return redirect("history:list")
