from django.contrib.auth.decorators import login_required
from django.urls import path
from django.views.generic import RedirectView

from accounts import sign_in, views

urlpatterns = [
    path("signin", sign_in.SignIn.as_view(), name="sign-in"),
    path("signin/link", sign_in.by_link, name="sign-in-link"),
    path("phone", sign_in.by_qr_code, name="phone"),
    path("signout", sign_in.SignOut.as_view(), name="sign-out"),
    path("signout/elsewhere", sign_in.sign_out_elsewhere, name="sign-out-elsewhere"),
    path("settings", views.voice_settings, name="settings"),
    path("settings/account", sign_in.account, name="account"),
    path("settings/tokens", views.tokens, name="tokens"),
    path("settings/tokens/<int:token_id>/name", views.rename, name="rename-token"),
    path("settings/tokens/<int:token_id>/revoke", views.revoke, name="revoke-token"),
    path("admin/login/", sign_in.to_the_admin),
    path("admin/password_change/", login_required(RedirectView.as_view(pattern_name="account"))),
]
