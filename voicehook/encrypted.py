"""Secrets that must be read back, such as a key to another service."""

from base64 import urlsafe_b64encode

from cryptography.fernet import Fernet, InvalidToken
from django.db import models
from django.utils.crypto import salted_hmac


def _cipher(key: str | None) -> Fernet:
    return Fernet(urlsafe_b64encode(salted_hmac("voicehook.encrypted", "", key, algorithm="sha256").digest()))


def encrypt(secret: str, key: str | None = None) -> str:
    return _cipher(key).encrypt(secret.encode()).decode()


def decrypt(stored: str, key: str | None = None) -> str | None:
    """None if it is under another key."""
    try:
        return _cipher(key).decrypt(stored).decode()
    except InvalidToken:
        return None


class EncryptedField(models.TextField[str, str]):
    """Under a key that derives from SECRET_KEY. It cannot be searched.

    Once SECRET_KEY has changed it reads as empty, and its user must ask the person for the secret again.
    """

    def get_prep_value(self, value: object) -> str:
        return encrypt(str(value))

    def from_db_value(self, value: str | None, *_: object) -> str | None:
        if value is None:  # an outer join found no row
            return None
        return decrypt(value) or ""
