"""The ways in and out, and the page on which a person looks after them."""

import time
from datetime import timedelta

import segno
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.decorators import login_required
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.views import LoginView, LogoutView, redirect_to_login
from django.core.exceptions import NON_FIELD_ERRORS
from django.http import HttpRequest, HttpResponse
from django.http.request import split_domain_port
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST

from accounts.actions import issue_sign_in_code, redeem_sign_in_code, sign_out_everywhere
from accounts.forms import PasswordForm, SignInForm
from accounts.throttle import remember_browser
from accounts.views import SignedInRequest
from voicehook import news
from voicehook.addresses import site_url

RESET_UNTIL = "may_reset_password_until"
RESET_WITHIN_S = 15 * 60
QR_CODE_LIFETIME = timedelta(minutes=5)  # short, because anyone who sees the screen can use it


class SignIn(LoginView):
    template_name = "sign_in.html"
    form_class = SignInForm

    def form_valid(self, form: AuthenticationForm) -> HttpResponse:
        return remember_browser(super().form_valid(form), form.get_user())

    def form_invalid(self, form: AuthenticationForm) -> HttpResponse:
        status = 429 if form.has_error(NON_FIELD_ERRORS, "throttled") else 200
        return self.render_to_response(self.get_context_data(form=form), status=status)


class SignOut(LogoutView):
    def post(self, request: HttpRequest, *args: object, **kwargs: object) -> HttpResponse:
        account_id = request.user.pk
        response = super().post(request)
        if account_id:
            news.publish(account_id, "revoked")
        return response


@never_cache
@require_http_methods(["GET", "POST"])
def by_link(request: HttpRequest) -> HttpResponse:
    # Chat apps fetch links to preview them, which would use this one up. They cannot reach loopback.
    on_loopback = split_domain_port(request.get_host())[0] in settings.LOOPBACK_HOSTS and not settings.PUBLIC_URL
    if request.method == "GET" and not on_loopback:
        return render(request, "sign_in_link.html")
    if not (link := redeem_sign_in_code(request.GET.get("code", ""))):
        if request.user.is_authenticated:
            return redirect("home")
        return render(request, "sign_in_link.html", {"spent": True}, status=403)
    login(request, link.account, "django.contrib.auth.backends.ModelBackend")
    if link.resets_password:
        request.session[RESET_UNTIL] = time.time() + RESET_WITHIN_S
    return remember_browser(redirect("account" if "password" in request.GET else "home"), link.account)


@never_cache
@login_required
def by_qr_code(request: SignedInRequest) -> HttpResponse:
    """Shows a phone the way in."""
    site = site_url(request)
    context: dict[str, object] = {"has_https": site.startswith("https:")}
    if request.method == "POST" and context["has_https"]:
        link = f"{site}{reverse('sign-in-link')}?code={issue_sign_in_code(request.user, QR_CODE_LIFETIME)}"
        context |= {"link": link, "qr_code": segno.make_qr(link).svg_data_uri(scale=6, light="white")}
    return render(request, "phone.html", context)


def to_the_admin(request: HttpRequest) -> HttpResponse:
    """In place of the admin's own form, so that there is one way in."""
    if request.user.is_authenticated and not request.user.is_staff:
        return render(request, "admins_only.html", status=403)
    return redirect_to_login(request.GET.get("next") or reverse("admin:index"))


@never_cache
@login_required
@sensitive_post_parameters()
def account(request: SignedInRequest) -> HttpResponse:
    needs_old = request.user.has_usable_password() and request.session.get(RESET_UNTIL, 0) < time.time()
    form = PasswordForm(request, request.user, needs_old=needs_old)
    if form.is_valid():
        form.save(commit=False).save(update_fields=["password"])
        request.session.pop(RESET_UNTIL, None)
        return _stay_signed_in_only_here(request, _("Your password is saved. Other browsers are signed out."))
    return render(request, "settings/account.html", {"form": form}, status=422 if form.errors else 200)


@require_POST
@login_required
def sign_out_elsewhere(request: SignedInRequest) -> HttpResponse:
    return _stay_signed_in_only_here(request, _("Other browsers are signed out."))


def _stay_signed_in_only_here(request: SignedInRequest, message: str) -> HttpResponse:
    sign_out_everywhere(request.user, staying=request)
    update_session_auth_hash(request, request.user)
    messages.success(request, message)
    return redirect("account")
