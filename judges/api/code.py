"""A code judge's config, from the ways in which a request can give its code."""

import base64
import posixpath
from typing import Any

from judges.models import Version
from judges.providers import pins
from judges.runtime import bundles, code
from judges.services.configs import Config
from judgeweb.errors import Invalid

DEFAULTS: Config = {
    "class_name": None,
    "requirements_path": None,
    "description": None,
    "scorer_type": "example",
    "sdk_version": 4,
    "language": None,
    "mapping": {},
    "parameters": {},
}
"""What a config means by leaving a key out."""

_OF_THE_FILES = ("files", "binary_files", "entrypoint", "language", "class_name", "requirements_path")


def changed(before: Config, given: dict[str, Any]) -> Config:
    """`before` with the request's changes. If these change nothing it is equal, and so the same implementation."""
    config = dict(before)
    if "bundle" in given:
        config = {key: config[key] for key in config if key not in _OF_THE_FILES} | _unpacked(given)
    elif "source" in given:
        config = _with_source(config, given)
    for key in given.keys() & {*DEFAULTS, "entrypoint"}:
        if given[key] != config.get(key, DEFAULTS.get(key)):
            config[key] = given[key]
    for key in ("entrypoint", "requirements_path"):
        if config.get(key):
            config[key] = posixpath.normpath(config[key])
    if given.get("requirements", requirements(config)) != requirements(config):
        path = config["requirements_path"] = config.get("requirements_path") or "requirements.txt"
        config["files"] = config["files"] | {path: given["requirements"]}
    if requirements(config) != requirements(before):
        config.pop("packages", None)
    return pins.unpinned_if_changed(config, before)


def requirements(config: Config) -> str:
    return config.get("files", {}).get(config.get("requirements_path"), "")


def definition(version: Version) -> dict[str, Any]:
    config = version.config
    return {key: config.get(key, default) for key, default in DEFAULTS.items()} | {
        "entrypoint_path": config["entrypoint"],
        "source": config["files"][config["entrypoint"]],
        "files": sorted([*config["files"], *config.get("binary_files", ())]),
        "packages": config.get("packages", []),
        "models": config.get("models", {}),
    }


def _unpacked(given: dict[str, Any]) -> Config:
    for key, name in (("entrypoint", "entrypointPath"), ("class_name", "className")):
        if key not in given:
            raise Invalid("A bundle needs this field.", field=f"config.{name}")
    archive = given["bundle"]
    try:
        archive = archive if isinstance(archive, bytes) else base64.b64decode("".join(archive.split()), validate=True)
    except ValueError:
        raise Invalid("This is not base64.", field="bundle") from None
    try:
        return bundles.unpack(archive)
    except ValueError as error:
        raise Invalid(str(error), field="bundle") from None


def _with_source(config: Config, given: dict[str, Any]) -> Config:
    """New text for the entrypoint. The other files stay, unless the language changes."""
    source, entrypoint = given["source"], config.get("entrypoint", "")
    if entrypoint and source == config["files"][entrypoint]:
        return config
    fresh = code.from_source(source, given.get("language"))
    if (config.get("class_name") or "") not in source:
        del config["class_name"]
    if entrypoint.endswith(code.SUFFIXES[fresh["language"]]):
        config["files"] = config["files"] | {given.get("entrypoint", entrypoint): source}
        return config
    fresh["files"] = {given.get("entrypoint", fresh["entrypoint"]): source}
    return {key: config[key] for key in config if key not in _OF_THE_FILES} | fresh
