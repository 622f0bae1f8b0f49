from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path

from accounts import views

urlpatterns = [
    path("signin", LoginView.as_view(template_name="sign_in.html"), name="sign-in"),
    path("signin/link", views.sign_in_by_link, name="sign-in-link"),
    path("signout", LogoutView.as_view(), name="sign-out"),
    path("settings", views.voice_settings, name="settings"),
    path("settings/account", views.account, name="account"),
]
