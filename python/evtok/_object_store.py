"""pyarrow's S3 and GCS file systems, from options in Polars' or fsspec's spelling."""

from __future__ import annotations

import datetime
import math
import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

Settings = dict[str, Any]

# native/cloud.cc has the same defaults.
_GCS_RETRY_SECONDS = 60.0
_S3_TIMEOUT_SECONDS = 60.0
_S3_CONNECT_SECONDS = 10.0
_S3_ATTEMPTS = 11  # The pauses double from 25 ms, and so add up to about half a minute.
_YEAR_SECONDS = 365 * 86400

# Each setting, and its other spellings once the service's prefix is gone.
_S3_NAMES = {
    "access_key": ("access_key_id", "key", "username"),
    "secret_key": ("secret_access_key", "secret", "password"),
    "session_token": ("token",),
    "region": ("default_region", "region_name"),
    "endpoint": ("endpoint_url", "endpoint_override"),
    "anonymous": ("anon", "skip_signature"),
    "virtual_hosts": ("virtual_hosted_style_request", "force_virtual_addressing"),
    "max_retries": (),
    "request_timeout": ("read_timeout",),
    "connect_timeout": (),
    "role_arn": (),
    "proxy_url": (),
    "use_ssl": (),
    "allow_http": (),  # An endpoint that starts with http:// says as much.
}
_GCS_NAMES = {
    "token": ("bearer_token", "access_token"),
    "endpoint": ("endpoint_url", "endpoint_override", "base_url"),
    "anonymous": ("anon", "skip_signature"),
    "project": ("project_id",),
    "key_file": ("service_account", "service_account_path", "application_credentials"),
    "service_account_key": (),
    "allow_http": (),
}


def _is_set(value: object) -> bool:
    return str(value).lower() in ("true", "1", "yes", "on")


def _variable(*names: str) -> str | None:
    return next(filter(None, map(os.environ.get, names)), None)


def _split_endpoint(endpoint: str, default_scheme: str) -> Settings:
    scheme, _, host = endpoint.rstrip("/").rpartition("://")
    return {"scheme": scheme or default_scheme, "endpoint_override": host}


def _positive(name: str, value: Any, default: float) -> float:
    try:
        number = default if value is None else float(value)
    except ValueError:
        number = 0
    if not 0 < number < _YEAR_SECONDS:
        raise ValueError(f"{name} must be a positive number")
    return number


def _from_environment(name: str, default: float) -> float:
    return _positive(name, _variable(name), default)


def _s3_patience(settings: Settings) -> Settings:
    """The AWS client by itself gives up after 3 s of silence, or three refusals in a row."""
    from pyarrow import fs

    retries = math.ceil(_from_environment("AWS_MAX_ATTEMPTS", _S3_ATTEMPTS)) - 1
    request = _from_environment("EVTOK_S3_TIMEOUT_SECONDS", _S3_TIMEOUT_SECONDS)
    request = _positive("request_timeout", settings.get("request_timeout"), request)
    connect = min(request, _S3_CONNECT_SECONDS)
    return {
        # Despite its name, this strategy's argument counts retries.
        "retry_strategy": fs.AwsDefaultS3RetryStrategy(int(settings.get("max_retries", retries))),
        "request_timeout": request,
        "connect_timeout": _positive("connect_timeout", settings.get("connect_timeout"), connect),
    }


def _connect_s3(bucket: str, settings: Settings, expiry: float) -> Any:
    from pyarrow import cpp_version_info, fs

    names = ("access_key", "secret_key", "session_token", "role_arn")
    arguments = {name: settings[name] for name in names if name in settings}
    if _is_set(settings.get("anonymous")):
        arguments = {"anonymous": True}
    endpoint = settings.get("endpoint") or _variable("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL")
    region = settings.get("region") or _variable("AWS_REGION", "AWS_DEFAULT_REGION")
    if endpoint:
        secure = _is_set(settings.get("use_ssl", True))
        arguments |= _split_endpoint(endpoint, "https" if secure else "http")
    arguments |= _s3_patience(settings)
    if cpp_version_info.major >= 21:
        arguments["allow_delayed_open"] = True  # A small file takes one request.
    return fs.S3FileSystem(
        region=region or ("us-east-1" if endpoint else fs.resolve_s3_region(bucket)),
        proxy_options=settings.get("proxy_url"),
        force_virtual_addressing=_is_set(settings.get("virtual_hosts")),
        background_writes=False,  # Or else parts pile up in memory behind a slow network.
        **arguments,
    )


def _gcs_credentials(settings: Settings, expiry: float) -> Settings:
    token = settings.get("token")
    if _is_set(settings.get("anonymous")) or token == "anon":
        return {"anonymous": True}

    key_file = settings.get("key_file")
    if isinstance(token, str) and os.path.isfile(token):
        key_file, token = token, None
    usual_file = os.path.realpath(_variable("GOOGLE_APPLICATION_CREDENTIALS") or os.curdir)
    other_file = key_file and os.path.realpath(key_file) != usual_file
    if other_file or "service_account_key" in settings or not isinstance(token, str | None):
        raise ValueError(
            "pyarrow takes a service account's key only from the file that "
            "GOOGLE_APPLICATION_CREDENTIALS names; set that, or pass a credential_provider, or "
            "install gcsfs and pass the key in fs_options"
        )
    if token in (None, "google_default", "cloud"):
        return {"anonymous": bool(_variable("STORAGE_EMULATOR_HOST"))}
    end = datetime.datetime.fromtimestamp(min(expiry, time.time() + _YEAR_SECONDS), datetime.UTC)
    return {"access_token": token, "credential_token_expiration": end}


def _connect_gcs(bucket: str, settings: Settings, expiry: float) -> Any:
    from pyarrow import fs

    arguments = _gcs_credentials(settings, expiry)
    if "endpoint" in settings:
        arguments |= _split_endpoint(settings["endpoint"], "https")
    elif emulator := _variable("STORAGE_EMULATOR_HOST"):
        arguments |= _split_endpoint(emulator, "http")
    seconds = _from_environment("EVTOK_GCS_RETRY_SECONDS", _GCS_RETRY_SECONDS)
    return fs.GcsFileSystem(
        project_id=settings.get("project"),
        retry_time_limit=datetime.timedelta(seconds=seconds),
        **arguments,
    )


def _with_endpoint(options: Settings, name: str, endpoint: str | None, scheme: str) -> Settings:
    if not endpoint:
        return options
    parts = _split_endpoint(endpoint, scheme)
    address = f"{parts['scheme']}://{parts['endpoint_override']}"
    return options | {name: address, "allow_http": parts["scheme"] == "http"}


def _s3_for_delta(settings: Settings) -> Settings:
    options = {
        "aws_access_key_id": settings.get("access_key"),
        "aws_secret_access_key": settings.get("secret_key"),
        "aws_session_token": settings.get("session_token"),
        "aws_region": settings.get("region"),
        "AWS_IAM_ROLE_ARN": settings.get("role_arn"),
        "aws_skip_signature": _is_set(settings.get("anonymous")) or None,
        "aws_virtual_hosted_style_request": _is_set(settings.get("virtual_hosts")) or None,
        "proxy_url": settings.get("proxy_url"),
    }
    endpoint = settings.get("endpoint") or _variable("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL")
    scheme = "https" if _is_set(settings.get("use_ssl", True)) else "http"
    return _with_endpoint(options, "aws_endpoint_url", endpoint, scheme)


def _gcs_for_delta(settings: Settings) -> Settings:
    credentials = _gcs_credentials(settings, math.inf)
    if "access_token" in credentials:
        # Without it, deltalake would go on with whatever other credentials it finds.
        raise ValueError("deltalake takes no access token; set GOOGLE_APPLICATION_CREDENTIALS")
    options = {"google_skip_signature": credentials["anonymous"] or None}
    if "endpoint" in settings:
        return _with_endpoint(options, "google_base_url", settings["endpoint"], "https")
    return _with_endpoint(options, "google_base_url", _variable("STORAGE_EMULATOR_HOST"), "http")


@dataclass(frozen=True)
class Service:
    prefix: str
    names: Mapping[str, tuple[str, ...]]
    fsspec_package: str
    connect: Callable[[str, Settings, float], Any]
    respell: Callable[[Settings], Settings]

    def read(self, *layers: Mapping[str, Any]) -> Settings:
        """Merge options under one spelling. Later ones win, and another service's are skipped."""
        foreign = tuple(each.prefix for each in SERVICES.values() if each is not self)
        settings: Settings = {}
        for options in layers:
            for name, value in options.items():
                if value is None or name.lower().startswith(foreign):
                    continue
                if name == "client_kwargs":
                    settings |= self.read(value)
                else:
                    settings[self._setting(name)] = value
        return settings

    def for_delta(self, settings: Settings) -> dict[str, str]:
        """The settings as deltalake's own client takes them."""
        return {
            name: str(value).lower() if isinstance(value, bool) else str(value)
            for name, value in self.respell(settings).items()
            if value is not None
        }

    def _setting(self, name: str) -> str:
        bare = name.lower().removeprefix(self.prefix)
        for setting, others in self.names.items():
            if bare == setting or bare in others:
                return setting
        raise ValueError(
            f"the storage option '{name}' is not one of {', '.join(self.names)}; for others, "
            f"install {self.fsspec_package} and pass fs_options, or pass a filesystem"
        )


_S3 = Service("aws_", _S3_NAMES, "s3fs", _connect_s3, _s3_for_delta)
_GCS = Service("google_", _GCS_NAMES, "gcsfs", _connect_gcs, _gcs_for_delta)
SERVICES = {"s3": _S3, "s3a": _S3, "gs": _GCS, "gcs": _GCS}
