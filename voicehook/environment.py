"""Everything that can be set from the environment. docs/configuration.md describes each."""

import os
from pathlib import Path
from typing import Literal

from django.core.exceptions import ImproperlyConfigured
from platformdirs import user_data_path
from pydantic import (
    Field,
    HttpUrl,
    PositiveInt,
    PostgresDsn,
    RedisDsn,
    ValidationError,
    ValidationInfo,
    WebsocketUrl,
    field_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
CALLS_PER_CORE = 64


class Environment(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="VOICEHOOK_", env_ignore_empty=True, str_strip_whitespace=True)

    data: Path = user_data_path("voicehook")
    models: Path | None = None
    url: HttpUrl | None = None
    host: str = "127.0.0.1"
    secret_key: str | None = Field(None, min_length=32)
    debug: bool = False
    speech_threads: PositiveInt = CORES
    # One event loop carries every call's audio, so more than four cores do not add calls.
    max_calls: PositiveInt = CALLS_PER_CORE * min(CORES, 4)
    trust_forwarded_for: bool = False
    hsts_s: int | None = Field(None, ge=0)
    hsts_subdomains: bool = False
    log_format: Literal["text", "json"] = "text"
    metrics_host: str = "127.0.0.1"
    metrics_port: int | None = Field(None, ge=1, le=65535)
    stale_after_s: PositiveInt = 60
    private_hosts: str = ""
    telegram_url: HttpUrl = HttpUrl("https://api.telegram.org")
    database_connections: PositiveInt = 5
    twilio_url: HttpUrl = HttpUrl("https://api.twilio.com")
    database_url: PostgresDsn | None = Field(None, validation_alias="DATABASE_URL")
    redis_url: RedisDsn | None = Field(None, validation_alias="REDIS_URL")
    livekit_url: WebsocketUrl | HttpUrl | None = Field(None, validation_alias="LIVEKIT_URL")
    livekit_api_key: str = Field("", validation_alias="LIVEKIT_API_KEY")
    livekit_api_secret: str = Field("", validation_alias="LIVEKIT_API_SECRET")

    @field_validator("data", "models")
    @classmethod
    def absolute(cls, folder: Path | None) -> Path | None:
        return folder and folder.expanduser().resolve()

    @field_validator("livekit_api_key", "livekit_api_secret")
    @classmethod
    def given_with_livekit(cls, key: str, so_far: ValidationInfo) -> str:
        if so_far.data.get("livekit_url") and not key:
            raise ValueError("it must be set when LIVEKIT_URL is")
        return key

    @field_validator("url", mode="before")
    @classmethod
    def with_scheme(cls, url: object) -> object:
        if isinstance(url, str) and "://" not in url:
            raise ValueError("give the whole address, as in https://voice.example.com")
        return url

    @field_validator("url")
    @classmethod
    def without_path(cls, url: HttpUrl | None) -> HttpUrl | None:
        if url and url.path != "/":
            raise ValueError("Voicehook needs a host name of its own, without a path")
        return url


def read_environment() -> Environment:
    try:
        return Environment()
    except ValidationError as invalid:
        error = invalid.errors()[0]
        name = str(error["loc"][0])
        variable = name if name.isupper() else f"VOICEHOOK_{name.upper()}"
        cause = error["msg"].removeprefix("Value error, ")
        raise ImproperlyConfigured(f"{variable} is not valid. {cause[0].upper()}{cause[1:]}.") from None
