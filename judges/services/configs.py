"""Checking each type of implementation before it is stored."""

from functools import lru_cache
from typing import Any

import msgspec

from judges.models import JudgeType, Version
from judges.providers import pins
from judges.runtime import bundles, checks, code, packages, prompts
from judges.runtime.types import Halt
from judgeweb.errors import Conflict, Invalid

Config = dict[str, Any]


class BadCode(Invalid):
    def __init__(self, error: code.CodeError) -> None:
        super().__init__(str(error), field="config")
        self.file, self.line = error.file, error.line


def checked(draft: Version) -> Config:
    try:
        match draft.judge.judge_type:
            case JudgeType.DETERMINISTIC:
                return draft.config | {"expression": checks.validate(draft.config.get("expression"))}
            case JudgeType.CUSTOM:
                return pins.pinned(draft, loaded(draft.config)[0])
            case _:
                return pins.pinned(draft, prompts.validate(draft.config))
    except ValueError as error:
        raise Invalid(str(error), field="config") from None


def loaded(config: Config) -> tuple[Config, code.CodeInfo]:
    """Code's config with its packages pinned, and what loading it in the sandbox showed."""
    try:
        bundles.check_files(config["files"])
        if "packages" not in config and (path := config.get("requirements_path")):
            if path not in config["files"]:
                raise Invalid(f"The bundle has no file “{path}”.", field="requirementsPath")
            config = config | {"packages": packages.resolve(config["files"][path])}
        return config, code.inspect(config)
    except code.CodeError as error:
        raise BadCode(error) from None
    except ValueError as error:
        raise Invalid(str(error), field="config") from None
    except Halt as halt:
        raise Conflict(str(halt)) from None


@lru_cache(maxsize=8)
def _inspected(config: bytes) -> code.CodeInfo:
    return loaded(msgspec.json.decode(config))[1]


def inspected(config: Config) -> code.CodeInfo:
    """Remembered, since most of what is typed in the editor leaves the code alone."""
    return _inspected(msgspec.json.encode(config))


def has_threshold_of_its_code(version: Version) -> bool:
    """False where someone has set another, which a change of the code must then leave alone."""
    try:
        return inspected(version.config).threshold == version.threshold
    except Invalid:
        return False
