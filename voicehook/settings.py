from datetime import timedelta
from pathlib import Path
from typing import Any

import dj_database_url
import django_stubs_ext

from voicehook.data_folder import secret_key
from voicehook.environment import read_environment
from voicehook.fingerprint import fingerprint

django_stubs_ext.monkeypatch()
env = read_environment()

# An installed package carries the pages inside itself; a checkout keeps them at its top level.
PACKAGE = Path(__file__).resolve().parent
PAGES = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent

DATA_FOLDER = env.data
MODELS_FOLDER = env.models
SPEECH_THREADS = env.speech_threads
MAX_CALLS = env.max_calls
STALE_AFTER_S = env.stale_after_s
PUBLIC_URL = str(env.url or "").rstrip("/")
PRIVATE_HOSTS = set(env.private_hosts.lower().replace(",", " ").split())
TELEGRAM_URL = str(env.telegram_url).rstrip("/")
TRUST_FORWARDED_FOR = env.trust_forwarded_for
METRICS_HOST, METRICS_PORT = env.metrics_host, env.metrics_port
TWILIO_URL = str(env.twilio_url).rstrip("/")
REDIS_URL = str(env.redis_url or "")
LIVEKIT_URL = str(env.livekit_url or "").rstrip("/")
LIVEKIT_API_KEY, LIVEKIT_API_SECRET = env.livekit_api_key, env.livekit_api_secret

DEBUG = env.debug
generated_key = secret_key(DATA_FOLDER)
SECRET_KEY = env.secret_key or generated_key

LOOPBACK_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
bound_host = "*" if env.host in ("0.0.0.0", "::") else env.host
ALLOWED_HOSTS = [*LOOPBACK_HOSTS, env.url.host if env.url else bound_host]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL] if PUBLIC_URL else []
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = PUBLIC_URL.startswith("https:")
SILENCED_SYSTEM_CHECKS = []
if env.url and SECURE_SSL_REDIRECT:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_HOST, SECURE_REDIRECT_EXEMPT = PUBLIC_URL.removeprefix("https://"), ["^healthz$"]
    # HSTS binds every port of a host, and one that needs a port of its own probably serves other things too.
    SECURE_HSTS_SECONDS = (180 * 24 * 3600 if env.url.port == 443 else 0) if env.hsts_s is None else env.hsts_s
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = env.hsts_subdomains
    # Django advises each of these only to someone who is sure that it breaks no other site.
    SILENCED_SYSTEM_CHECKS += [] if SECURE_HSTS_SECONDS else ["security.W004"]
    SILENCED_SYSTEM_CHECKS += [] if env.hsts_subdomains else ["security.W005", "security.W021"]
# Cookies ignore ports, and a developer's loopback usually has other Django sites on it.
SESSION_COOKIE_NAME, CSRF_COOKIE_NAME = "voicehook_session", "voicehook_csrf"

INSTALLED_APPS = [
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "ninja",
    "accounts",
    "billing",
    "calls",
]
MIDDLEWARE = [
    *(["voicehook.middleware.UnnamedProtocolMiddleware"] if SECURE_SSL_REDIRECT else []),
    "django.middleware.security.SecurityMiddleware",
    "voicehook.middleware.CompressionMiddleware",
    "servestatic.middleware.ServeStaticMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "voicehook.middleware.LanguageMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "img-src": ["'self'", "data:"],  # QR codes, and small icons in style sheets
        "object-src": ["'none'"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
    }
}
ROOT_URLCONF = "voicehook.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [PAGES / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["django.templatetags.i18n", "django.templatetags.static", "voicehook.tags"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]
STATIC_URL = f"/static/{fingerprint(PAGES / 'static')}/"
STATICFILES_DIRS = [PAGES / "static"]
SERVESTATIC_USE_FINDERS = True
SERVESTATIC_MAX_AGE = 0 if DEBUG else 7 * 24 * 3600  # Django's own files are not in the fingerprint

AUTH_USER_MODEL = "accounts.Account"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AXES_HANDLER = "axes.handlers.cache.AxesCacheHandler"  # keeps a count under a digest, and nothing that was typed
AXES_USERNAME_CALLABLE, AXES_LOCKOUT_PARAMETERS = "accounts.throttle.counted_as", ["username"]
AXES_FAILURE_LIMIT, AXES_COOLOFF_TIME = 10, timedelta(minutes=15)
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = AXES_ENABLE_ADMIN = False
# Without Redis there is only one process to count in; our forms show the refusal; accounts/throttle.py on addresses.
SILENCED_SYSTEM_CHECKS += ["axes.W001", "axes.W002", "axes.W006"]
LOGIN_URL, LOGIN_REDIRECT_URL, LOGOUT_REDIRECT_URL = "sign-in", "home", "sign-in"
TIME_ZONE = "UTC"
LANGUAGE_CODE, LANGUAGES = "en", [("en", "English"), ("de", "Deutsch")]
LANGUAGE_COOKIE_NAME, LANGUAGE_COOKIE_AGE = "voicehook_language", 365 * 24 * 3600
LOCALE_PATHS = [PACKAGE / "locale"]

DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
database: dict[str, Any]
if env.database_url:
    database = dict(dj_database_url.parse(str(env.database_url), conn_health_checks=True))
    pool = {"min_size": 1, "max_size": env.database_connections, "max_idle": 5, "timeout": 10}
    database.setdefault("OPTIONS", {})["pool"] = pool
else:
    database = {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": DATA_FOLDER / "voicehook.sqlite3",
        "OPTIONS": {
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA secure_delete=ON",
            "transaction_mode": "IMMEDIATE",
            "timeout": 10,
        },
    }
DATABASES = {"default": database}

CHANNEL_LAYERS: dict[str, Any] = {
    "default": {"BACKEND": "channels.layers.InMemoryChannelLayer", "CONFIG": {"capacity": 10_000}}
}
# Large enough that guesses at other names cannot push a count of wrong passwords out.
CACHES: dict[str, Any] = {
    "default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache", "OPTIONS": {"MAX_ENTRIES": 100_000}}
}
if REDIS_URL:
    CHANNEL_LAYERS["default"] = {
        "BACKEND": "channels_redis.core.RedisChannelLayer",
        # The layer waits on Redis for 5 s at a time, which is also redis-py's own time-out.
        # redis-py also fails the 101st command under way, and each waiting agent may send one at the same moment.
        "CONFIG": {
            "hosts": [{"address": REDIS_URL, "socket_timeout": 30, "max_connections": 10_000}],
            "capacity": 10_000,
        },
    }
    CACHES = {"default": {"BACKEND": "django.core.cache.backends.redis.RedisCache", "LOCATION": REDIS_URL}}

CELERY_BROKER_URL = REDIS_URL or "memory://localhost/"
CELERY_BROKER_TRANSPORT = None if REDIS_URL else "voicehook.broker:Transport"
# Sweeps find a job that a worker lost. With receipts in Redis, a job taken before it restarted would crash the worker.
CELERY_BROKER_TRANSPORT_OPTIONS = {"ack_emulation": False}
CELERY_WORKER_PREFETCH_MULTIPLIER = 1 if REDIS_URL else 0
CELERY_TASK_IGNORE_RESULT = True
CELERY_IMPORTS = ["calls.privacy.retention", "calls.rings.tasks", "calls.telephone.tasks"]
CELERY_BEAT_SCHEDULE = {
    "ring": {"task": "calls.rings.tasks.sweep", "schedule": 10},
    "forget old rings": {"task": "calls.rings.tasks.forget_old_rings", "schedule": 3600},
    "end abandoned calls": {"task": "calls.tasks.sweep", "schedule": 10},
    "apply retention": {"task": "calls.privacy.retention.apply_retention", "schedule": 3600},
    "follow phone calls": {"task": "calls.telephone.tasks.sweep", "schedule": 10},
    "settle usage": {"task": "billing.tasks.settle_reports", "schedule": 5},
    "forget expired sign-ins": {"task": "accounts.tasks.forget_expired_sign_ins", "schedule": 3600},
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "text": {"class": "voicehook.logs.WordlessFormatter"},
        "json": {"class": "voicehook.logs.JsonFormatter"},
    },
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": env.log_format}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "axes": {"level": "ERROR"},
        "livekit": {"level": "CRITICAL"},  # its messages may quote a token or a packet
        "django": {"level": "ERROR"},
        "calls": {"level": "INFO"},
    },
}
