"""How a child becomes Deno, to run TypeScript."""

import json
from functools import cache
from typing import Any

import msgspec

from judges.runtime import examples, limits
from judges.runtime.sandbox.policy import RUNTIME
from judges.runtime.sandbox.program import Program
from judges.runtime.types import Halt

OURS = ".judgeweb"
ENVIRONMENT = {"DENO_DIR": "/nonexistent", "DENO_NO_UPDATE_CHECK": "1", "DENO_NO_PACKAGE_JSON": "1", "NO_COLOR": "1"}
SDK_MODULES = [
    package + module
    for package in ("@judgment/sdk", "judgeval", "judgeweb")
    for module in ("", "/data", "/scorers", "/data/example", "/data/result", "/scorers/base-scorer")
]


@cache
def binary() -> str:
    try:
        from deno import find_deno_bin

        return find_deno_bin()
    except (ImportError, FileNotFoundError):
        raise Halt("TypeScript evaluators need Deno. The operator can add it with: pip install deno") from None


def command() -> list[str]:
    heap = limits.MEMORY_BYTES // 2**21
    options = "--quiet --no-prompt --no-config --no-lock --no-remote --no-npm --no-code-cache --sloppy-imports"
    return [
        binary(),
        "run",
        *options.split(),
        f"--import-map={OURS}/imports.json",
        f"--v8-flags=--max-old-space-size={heap},--single-threaded",
        f"{OURS}/main.js",
    ]


def files(program: Program) -> dict[str, bytes]:
    """The bundle, and beside it our side. Deno needs no permission for an import that is written out in full."""
    binary()
    ours = {path.name: path.read_text(encoding="utf-8") for path in (RUNTIME / "child/deno").glob("*.js")}
    entrypoint = json.dumps("../" + program.entrypoint)
    settings = json.dumps({name: value for name, value in vars(limits).items() if name.isupper()})
    ours["main.js"] = f'import {{ serve }} from "./server.js";\nawait serve(() => import({entrypoint}), {settings});\n'
    ours["imports.json"] = json.dumps({"imports": dict.fromkeys(SDK_MODULES, "./sdk.js")})
    return program.files | {f"{OURS}/{name}": text.encode() for name, text in ours.items()}


def encode(request: dict[str, Any]) -> bytes:
    if "units" in request:
        request = request | {"units": [{"span": unit} | examples.properties(unit) for unit in request["units"]]}
    try:
        return msgspec.json.encode(request, enc_hook=str)
    except UnicodeEncodeError:
        return json.dumps(request, default=str).encode()
