"""Bearer secrets are random, shown once, and stored only as a digest."""

import hashlib
import secrets


def new_key(prefix: str) -> str:
    return f"{prefix}_{secrets.token_urlsafe(32)}"


def digest(key: str) -> str:
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()
