from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import never_cache

from accounts.views import SignedInRequest
from calls.conversations.relays import LONGEST_WORDS
from calls.views import own_page

ENDED_A_PAGE = 30


@never_cache
@login_required
def conversation(request: SignedInRequest, conversation_id: UUID) -> HttpResponse:
    found = get_object_or_404(request.user.conversations, pk=conversation_id)
    return own_page(request, "conversations/conversation.html", conversation=found, longest_words=LONGEST_WORDS)


@never_cache
@login_required
def ended(request: SignedInRequest) -> HttpResponse:
    pages = Paginator(request.user.conversations.exclude(ended_at=None).filter(parent=None), ENDED_A_PAGE)
    return render(request, "conversations/ended.html", {"page": pages.get_page(request.GET.get("page"))})
