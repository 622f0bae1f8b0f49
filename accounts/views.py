import re

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST
from pydantic import ValidationError

from accounts.models import Account, Token, VoiceSettings
from accounts.tokens import NewToken, TokenName, make_token, rename_token, revoke_token, tokens_of
from accounts.voice_settings import ChangedMeanwhile, VoiceChange, catalog, change_voice_settings, providers_on_offer
from voicehook.providers import Job
from voicehook.refusal import Refusal
from voicehook.schema import explain

PATIENCE_CHOICES_MS = (1000, 2000, 3000, 5000, 10_000, 30_000)


class SignedInRequest(HttpRequest):
    user: Account


@login_required
def voice_settings(request: SignedInRequest) -> HttpResponse:
    shown, problem = VoiceSettings.of(request.user), ""
    if request.method == "POST":
        entered = {
            "language": request.POST.get("language"),
            "voice": request.POST.get(f"voice-{request.POST.get('language')}", ""),
            "recognition": request.POST.get("recognition"),
            "patience_ms": request.POST.get("patience_ms") or None,
            "dictation_pause_seconds": request.POST.get("dictation_pause_seconds") or None,
            "speaker_filter": request.POST.get("speaker_filter") == "true",
            "provider_voice": request.POST.get(f"voice-at-{request.POST.get('synthesis_provider')}", ""),
            "live_voice": request.POST.get(f"live-voice-at-{request.POST.get('live_provider')}", ""),
            "mode": request.POST.get("mode", "pipeline"),
            "vocabulary": [term for term in re.split(r"[\r\n,;\t]", request.POST.get("vocabulary", "")) if term],
        }
        providers = {f"{job}_provider": request.POST.get(f"{job}_provider") for job in Job}
        try:
            change = VoiceChange.model_validate(
                {**entered, **providers, "expected_revision": request.POST.get("revision")}
            )
            change_voice_settings(request.user, change)
        except ValidationError as invalid:
            problem = explain(invalid.errors())
        except ChangedMeanwhile:
            problem = _("These settings were changed elsewhere. Reload the page to see them.")
        except Refusal as refusal:
            problem = refusal.detail
        else:
            messages.success(request, _("Saved. It applies from your next call."))
            return redirect("settings")
        shown = VoiceSettings(
            revision=shown.revision, **entered, **{f"{key}_id": name for key, name in providers.items()}
        )
    stored_ms = VoiceSettings.of(request.user).patience_ms or PATIENCE_CHOICES_MS[0]
    patience = {str(ms): f"{ms / 1000:g}" for ms in sorted({*PATIENCE_CHOICES_MS, stored_ms})}
    context = {"voice": shown, "languages": catalog(), "patience": patience, "jobs": _jobs(shown), "problem": problem}
    context["pauses"] = list(map(str, VoiceSettings.Pause.values))
    return render(request, "settings/voice.html", context, status=422 if problem else 200)


def _jobs(shown: VoiceSettings) -> list[dict[str, object]]:
    """Those that some provider does."""
    words = {
        Job.RECOGNITION: (_("Recognition"), _("This server"), _("It gets the sound of what you and your guests say.")),
        Job.SYNTHESIS: (_("Speaking"), _("This server"), _("It gets the text that is read aloud.")),
        Job.LIVE: (_("Live mode"), _("Off"), _("It gets all the sound of a live call, and its conversation.")),
        Job.CHAT: (_("Language model"), _("Off"), _("It gets your words and your agents', as text.")),
    }
    offered = providers_on_offer()
    return [
        {"name": job, "label": label, "without": without, "sends": sends, "providers": able}
        | {"chosen": getattr(shown, f"{job}_provider_id")}
        for job, (label, without, sends) in words.items()
        if (able := [provider for provider in offered if job in provider["models"]])
    ]


@never_cache
@login_required
def tokens(request: SignedInRequest) -> HttpResponse:
    if request.method != "POST":
        return _tokens_page(request)
    kind = request.POST.get("kind")
    scopes = request.POST.getlist("scopes") if kind == Token.Kind.SCOPED else []
    entered = {"name": request.POST.get("name", ""), "kind": kind, "scopes": scopes}
    try:
        made, key = make_token(request.user, NewToken.model_validate(entered))
    except (ValidationError, Refusal) as error:
        return _tokens_page(request, error, entered=entered)
    return _tokens_page(request, made=made, key=key)  # not by a redirect, for which the key would have to be stored


@require_POST
@login_required
def rename(request: SignedInRequest, token_id: int) -> HttpResponse:
    try:
        rename_token(request.user, token_id, TokenName(name=request.POST.get("name", "")))
    except (ValidationError, Refusal) as error:
        return _tokens_page(request, error)
    return redirect("tokens")


@require_POST
@login_required
def revoke(request: SignedInRequest, token_id: int) -> HttpResponse:
    try:
        revoke_token(request.user, token_id)
    except Refusal as refusal:
        return _tokens_page(request, refusal)
    messages.success(request, _("The token is revoked."))
    return redirect("tokens")


def _tokens_page(
    request: SignedInRequest, error: ValidationError | Refusal | None = None, **context: object
) -> HttpResponse:
    if isinstance(error, ValidationError):
        error = Refusal(422, "invalid", explain(error.errors()))
    context |= {"tokens": tokens_of(request.user), "scopes": Token.Scope.choices, "problem": error}
    return render(request, "settings/tokens.html", context, status=error.status if error else 200)
