"""Every setting, read from the environment. docs/operating.md describes the variables."""

import os
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
import platformdirs
from csp.constants import NONCE, NONE, SELF
from django.core.exceptions import ImproperlyConfigured

from judgeweb.server.database import EmbeddedDatabase
from judgeweb.server.home import last_address, make_home, stored_secret_key

env = environ.Env()


def _text(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def _url(name: str, *schemes: str) -> str:
    url = _text(name)
    if url and url.partition("://")[0].lower() not in schemes:
        raise ImproperlyConfigured(f"{name} must start with {' or '.join(f'{scheme}://' for scheme in schemes)}.")
    try:
        _ = urlsplit(url).port
    except ValueError:
        raise ImproperlyConfigured(f"{name} has a bad host or port. Percent-encode any / ? # in a password.") from None
    return url


# Folders

_package = Path(__file__).resolve().parent
BASE_DIR = _package / "_data" if (_package / "_data").exists() else _package.parent
HOME = make_home(_text("JUDGEWEB_HOME", platformdirs.user_data_dir("judgeweb")))
# Sandboxed code may read the cache, so it lies outside the data folder. The runtime finds it by the variable.
CACHE = Path(_text("JUDGEWEB_CACHE", platformdirs.user_cache_dir("judgeweb"))).expanduser().resolve()
if HOME.is_relative_to(CACHE):
    raise ImproperlyConfigured("JUDGEWEB_HOME must not be inside JUDGEWEB_CACHE, which evaluators' code can read.")
os.environ["JUDGEWEB_CACHE"] = str(CACHE)

# The site

DEBUG = env.bool("JUDGEWEB_DEBUG", default=False)
SECRET_KEY = _text("JUDGEWEB_SECRET_KEY") or stored_secret_key(HOME)
CONFIGURED_URL = _url("JUDGEWEB_URL", "http", "https").rstrip("/").lower()
PUBLIC_URL = CONFIGURED_URL or last_address(HOME)
if not urlsplit(PUBLIC_URL).hostname or urlsplit(PUBLIC_URL).path:
    raise ImproperlyConfigured("JUDGEWEB_URL must be a host with no path, such as https://judgeweb.example.com.")
ALLOWED_PRIVATE_HOSTS = _text("JUDGEWEB_ALLOWED_PRIVATE_HOSTS").lower().replace(",", " ").split()
# Exporters reach the server by many names. No link that leaves the site is built from the Host header.
ALLOWED_HOSTS = ["*"]

INSTALLED_APPS = [
    "judgeweb",
    "judgeweb.accounts",
    "judges",
    "judges.providers",
    "evaluations.traces",
    "evaluations.datasets",
    "evaluations.scoring",
    "evaluations.runs",
    "evaluations.alerts",
    "evaluations.live",
    "evaluations.experiments",
    "evaluations.review",
    "evaluations.files",
    "evaluations.demo",
    "evaluations.metrics",
    "evaluations.retention",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "axes",
    "csp",
    "django_htmx",
    "drf_spectacular",
    "pgtrigger",
    "rest_framework",
    "template_partials",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "judgeweb.server.logs.request_log",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "judgeweb.htmx.feedback_middleware",
    "judgeweb.middleware.PageMiddleware",
    "evaluations.files.middleware.refuse_large_uploads",
    "axes.middleware.AxesMiddleware",
]

ROOT_URLCONF = "judgeweb.urls"
WSGI_APPLICATION = "judgeweb.wsgi.application"
TIME_ZONE = "UTC"
USE_I18N = False

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [BASE_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [f"judgeweb.templatetags.{name}" for name in ("ui", "formats", "charts")],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "judgeweb.accounts.access.context",
            ],
        },
    }
]
FORM_RENDERER = "django.forms.renderers.TemplatesSetting"

STATIC_URL = "/static/"
STATICFILES_DIRS = [BASE_DIR / "static"]
STATICFILES_FINDERS = ["django.contrib.staticfiles.finders.FileSystemFinder"]
WHITENOISE_USE_FINDERS = True

REST_FRAMEWORK = {
    "DEFAULT_SCHEMA_CLASS": "judgeweb.openapi.schema.RouteSchema",
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Judgeweb API",
    "DESCRIPTION": "Judgment's API, extended. Send a project's key as a bearer token; `project` is the project's id.",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "COMPONENT_SPLIT_PATCH": False,
    "SORT_OPERATIONS": False,
    # Without the default hook, choices stay beside their field and need no names of their own.
    "POSTPROCESSING_HOOKS": [],
    "ENUM_GENERATE_CHOICE_DESCRIPTION": False,
}

# Called with (candidate, assessment) before a promotion, and with the promotion after it or a rollback.
PROMOTION_CHECKS = ["evaluations.review.evidence.check"]
PROMOTION_LISTENERS = ["evaluations.review.services.fulfil_request", "evaluations.alerts.services.announce"]

# The database

EMBEDDED_DATABASE = not _url("DATABASE_URL", "postgres", "postgresql")
_database: dict[str, Any] = EmbeddedDatabase(HOME).django_settings if EMBEDDED_DATABASE else env.db("DATABASE_URL")
DATABASES = {
    "default": {
        **_database,
        "ENGINE": "judgeweb.server.backend",
        "OPTIONS": {
            "connect_timeout": 5,
            **_database.get("OPTIONS", {}),
            "pool": {"min_size": 1, "max_size": 20, "max_idle": 10, "timeout": 3, "reconnect_timeout": 2},
        },
    }
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# Background work. A message only says that a row is waiting, so none needs to be kept, tracked or answered.

CELERY_BROKER_URL = _url("CELERY_BROKER_URL", "redis", "rediss", "redis+socket", "amqp", "amqps")
if not CELERY_BROKER_URL:
    CELERY_BROKER_URL, CELERY_BROKER_TRANSPORT = "pgmq://judgeweb", "judgeweb.server.broker:Transport"
# A sender does not wait for a broker that is down.
CELERY_BROKER_TRANSPORT_OPTIONS = {"max_retries": 0}
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_PUBLISH_RETRY = False
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_HIJACK_ROOT_LOGGER = False

# Signing in

AUTH_USER_MODEL = "accounts.User"
LOGIN_URL = "accounts:sign_in"
LOGIN_REDIRECT_URL = "/"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
PASSWORD_RESET_TIMEOUT = 24 * 3600
AXES_FAILURE_LIMIT = 10
AXES_COOLOFF_TIME = timedelta(minutes=10)
# By account and address together, so that a stranger cannot lock the owner out from elsewhere.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_USERNAME_CALLABLE = "judgeweb.accounts.throttle.account_name"
AXES_LOCKOUT_TEMPLATE = "accounts/locked_out.html"
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False

EMAIL_CONFIGURED = bool(_url("EMAIL_URL", "smtp", "smtp+tls", "smtp+ssl"))
if EMAIL_CONFIGURED:
    globals().update(env.email("EMAIL_URL"))
EMAIL_TIMEOUT = 15
DEFAULT_FROM_EMAIL = _text("EMAIL_FROM", f"Judgeweb <judgeweb@{urlsplit(PUBLIC_URL).hostname}>")

# Browsers and proxies

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "style-src": [SELF, NONCE],
        "img-src": [SELF, "data:"],
        "object-src": [NONE],
        "base-uri": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
    }
}
CSRF_TRUSTED_ORIGINS = [CONFIGURED_URL] if CONFIGURED_URL else []
# Cookies ignore ports, so Django's usual names would clash with any other Django site on localhost.
SESSION_COOKIE_NAME = "judgeweb_session"
CSRF_COOKIE_NAME = "judgeweb_csrf"
if PUBLIC_URL.startswith("https://"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = urlsplit(PUBLIC_URL).netloc
    # Health checks and exporters on the private network come in behind the proxy.
    SECURE_REDIRECT_EXEMPT = [r"^healthz$", r"^((api/public/)?otel/)?v1/"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

# Logs

_level = _text("JUDGEWEB_LOG_LEVEL", "INFO").upper()
if _level not in ("DEBUG", "INFO", "WARNING", "ERROR"):
    raise ImproperlyConfigured("JUDGEWEB_LOG_LEVEL must be DEBUG, INFO, WARNING or ERROR.")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"line": {"()": "judgeweb.server.logs.Line"}},
    "filters": {"outage": {"()": "judgeweb.server.logs.OutageFilter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "line", "filters": ["outage"]}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": [], "level": "WARNING"},
        **{package: {"level": _level} for package in ("judgeweb", "judges", "evaluations")},
    },
}
