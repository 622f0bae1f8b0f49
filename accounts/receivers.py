"""A revocation takes effect however its row was changed: on a page, in the admin, or from a shell."""

from django.db.models.signals import post_delete, post_save
from django.dispatch import receiver

from accounts.actions import sign_out_everywhere
from accounts.models import Account, Token
from voicehook import news


@receiver(post_delete, sender=Token)
def token_revoked(instance: Token, **_: object) -> None:
    news.publish(instance.account_id, "revoked", token=instance.pk)


@receiver(post_save, sender=Account)
def account_saved(instance: Account, **_: object) -> None:
    if not instance.is_active:  # or enabling it again would bring its sessions back
        sign_out_everywhere(instance)


@receiver(post_delete, sender=Account)
def account_deleted(instance: Account, **_: object) -> None:
    news.publish(instance.pk, "revoked")
