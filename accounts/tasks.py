from django.core.management import call_command
from django.utils import timezone

from accounts.models import SignInLink
from voicehook.celery import app


@app.task
def forget_expired_sign_ins() -> None:
    SignInLink.objects.filter(expires_at__lt=timezone.now()).delete()
    call_command("clearsessions")
