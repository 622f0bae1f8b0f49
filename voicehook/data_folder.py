"""The private folder that holds the database and the secret key."""

import secrets
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock


def secret_key(folder: Path) -> str:
    """Makes the folder and its key on first use."""
    key = folder / "secret_key"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(folder / "setup.lock"):
            if not key.exists() or not key.stat().st_size:
                folder.chmod(0o700)
                key.touch(0o600)
                key.write_text(secrets.token_urlsafe(48))
            return key.read_text().strip()
    except OSError as error:
        raise ImproperlyConfigured(
            f"Cannot use {folder} as the data folder: {error.strerror}. Set VOICEHOOK_DATA to a folder you can write."
        ) from error
