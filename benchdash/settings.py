"""Settings, all from the environment. `docs/operating.md` lists the variables."""

import sqlite3
from datetime import timedelta
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from benchdash import __version__, environment, logs
from benchdash.environment import env

environment.make_agent_importable()

VERSION = __version__

_DATABASE_URL = environment.url(
    "DATABASE_URL",
    ["postgres", "postgresql", "psql", "pgsql", "sqlite"],
    "postgres://USER:PASSWORD@HOST:5432/NAME",
)
DATA_DIR = (
    Path(env.str("BENCHDASH_DATA_DIR", environment.default_data_dir())).expanduser().resolve()
)
SECRET_KEY = env.str("BENCHDASH_SECRET_KEY", "")
if not (SECRET_KEY and _DATABASE_URL):
    SECRET_KEY = environment.prepare_data_dir(DATA_DIR, SECRET_KEY)
DEBUG = environment.switch("BENCHDASH_DEBUG")

#: The address that people use, where a proxy stands in front.
PUBLIC_URL = environment.site_address("BENCHDASH_PUBLIC_URL")
# Agents reach a lab server by whatever name they know, so any is accepted until one is configured.
ALLOWED_HOSTS = environment.words("BENCHDASH_ALLOWED_HOSTS") or ([] if PUBLIC_URL else ["*"])
if PUBLIC_URL:
    _host = urlsplit(PUBLIC_URL).hostname or ""
    ALLOWED_HOSTS += [f"[{_host}]" if ":" in _host else _host, "localhost", "127.0.0.1"]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL] if PUBLIC_URL else []
TRUSTED_PROXIES = environment.trusted_proxies()
if PUBLIC_URL.startswith("https:"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = urlsplit(PUBLIC_URL).netloc
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    # HSTS for subdomains, and preloading it, bind other sites: that is for the domain's owner.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

LIMITS = environment.limits()
#: A worker with no heartbeat for this long counts as dead. The other intervals follow from it.
RECOVER_AFTER = timedelta(
    seconds=environment.whole_number("BENCHDASH_RECOVER_SECONDS", 20, least=1)
)
KEEP_PREVIEWS = timedelta(
    hours=environment.whole_number("BENCHDASH_KEEP_PREVIEWS_HOURS", 24, least=1)
)

DATABASE: dict[str, Any] = env.db_url_config(_DATABASE_URL or "sqlite://")
USES_SQLITE = DATABASE["ENGINE"].endswith("sqlite3")
if USES_SQLITE:
    if sqlite3.sqlite_version_info < (3, 35):
        raise ImproperlyConfigured(
            f"This Python has SQLite {sqlite3.sqlite_version}, and storing results needs 3.35 or "
            "later, for RETURNING. Install benchdash with a Python that has a later SQLite, such "
            "as conda-forge's, or set DATABASE_URL to use PostgreSQL."
        )
    if DATABASE["NAME"] == ":memory:":
        DATABASE["NAME"] = str(DATA_DIR / "benchdash.sqlite3")
    # A transaction that starts as a reader cannot wait for the write lock, so all start as writers.
    DATABASE["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 60,
        "init_command": "PRAGMA journal_mode=WAL;PRAGMA synchronous=FULL;PRAGMA cache_size=-32000;"
        "PRAGMA journal_size_limit=67108864",
    }
else:
    # Such a cursor outlives its transaction, after which PgBouncer may give us another session.
    DATABASE["DISABLE_SERVER_SIDE_CURSORS"] = True
    DATABASE["OPTIONS"] = {
        "connect_timeout": 5,
        # Without these, a request waits a quarter of an hour for a machine that no longer answers.
        "keepalives_idle": 10,
        "keepalives_interval": 5,
        "tcp_user_timeout": 30_000,
        "application_name": "benchdash",
        **DATABASE.get("OPTIONS", {}),
    }
DATABASES = {"default": {**DATABASE, "CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}}
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"

REDIS_URL, REDIS_TLS = environment.redis_url("REDIS_URL")
#: Whether comparisons are computed inside the request, as tests that share a transaction need.
COMPARE_INLINE = False
CELERY_BROKER_URL = REDIS_URL or "memory://"
CELERY_BROKER_USE_SSL = REDIS_TLS
# Publishing must fail at once when Redis is down: the database knows what is pending.
CELERY_BROKER_TRANSPORT_OPTIONS = {
    "socket_timeout": 1,
    "socket_connect_timeout": 1,
    "max_retries": 0,
}
CELERY_TASK_PUBLISH_RETRY = False
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_DB_REUSE_MAX = 10_000

INSTALLED_APPS = [
    "runs",
    "benchdash",  # For the commands `serve` and `worker`. It has no models.
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "django_htmx",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]
MIDDLEWARE = [
    "benchdash.middleware.RequestLogMiddleware",
    "benchdash.middleware.AvailabilityMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "benchdash.middleware.StaticGzipMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "runs.web.double_submit.DoubleSubmitMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "runs.web.errors.RefusalPages",
    "axes.middleware.AxesMiddleware",
]
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "script-src": ["'self'"],
        # Plotly writes style attributes, and saves a chart as a picture by way of a blob.
        "style-src": ["'self'", "'unsafe-inline'"],
        "img-src": ["'self'", "data:", "blob:"],
        "object-src": ["'none'"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
    }
}
CSRF_FAILURE_VIEW = "runs.web.errors.stale_form"
DATA_UPLOAD_MAX_NUMBER_FILES = 1000
ROOT_URLCONF = "benchdash.urls"
WSGI_APPLICATION = "benchdash.wsgi.application"

AUTH_USER_MODEL = "runs.User"
LOGIN_URL = "/sign-in/"
LOGIN_REDIRECT_URL = "/"
PROJECT_CREATORS = environment.choice("BENCHDASH_PROJECT_CREATORS", ["everyone", "administrators"])
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
_VALIDATORS = "django.contrib.auth.password_validation"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"{_VALIDATORS}.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": f"{_VALIDATORS}.CommonPasswordValidator"},
    {"NAME": f"{_VALIDATORS}.UserAttributeSimilarityValidator"},
]
# By name and address together, so that nobody can lock a colleague out from another machine.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = AXES_VERBOSE = False
AXES_CLIENT_IP_CALLABLE = "runs.rate_limits.client_address"
AXES_USERNAME_CALLABLE = "runs.rate_limits.attempted_name"
AXES_LOCKOUT_CALLABLE = "runs.web.sign_in.locked_out"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [environment.ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["runs.templatetags.pages"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]

# Static files are served from where they were installed, so there is no collectstatic step.
STATIC_URL = "/static/"
_plotly = find_spec("plotly")
assert _plotly and _plotly.origin
STATICFILES_DIRS = [
    environment.ASSETS / "static",
    ("plotly", Path(_plotly.origin).parent / "package_data"),
]
WHITENOISE_USE_FINDERS = True
WHITENOISE_MAX_AGE = 3600

TIME_ZONE = "UTC"
USE_TZ = True
USE_I18N = False

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "runs.api.authentication.BearerAuthentication",
        "runs.api.authentication.SessionAuthentication",
    ],
    "DEFAULT_PARSER_CLASSES": ["runs.api.body.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["runs.api.body.JSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "runs.api.body.AlwaysJSON",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "runs.api.base.error_response",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "benchdash",
    "VERSION": VERSION,
    "ENUM_GENERATE_CHOICE_DESCRIPTION": False,
    "POSTPROCESSING_HOOKS": [
        "drf_spectacular.hooks.postprocess_schema_enum_id_removal",
        "runs.api.schema.with_common_words",
    ],
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"line": {"()": logs.LineFormatter}},
    "filters": {"traceback": {"()": lambda: logs.has_traceback}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "line"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "benchdash": {
            "level": environment.choice("BENCHDASH_LOG_LEVEL", ["info", "warning"]).upper()
        },
        "django": {"handlers": [], "level": "WARNING"},
        # Each request has its line already.
        "django.request": {"filters": ["traceback"]},
    },
}
