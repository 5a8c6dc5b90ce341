"""Other people's clients, each installed once in the user's cache and run with a cleared environment."""

import shutil
import subprocess
import sys
from hashlib import sha256
from pathlib import Path

import platformdirs
from uv import find_uv_bin

from judgeweb.accounts.services.projects import ORGANIZATION_ID

HERE = Path(__file__).parent

# The SDK fails on import with a later opentelemetry-api, and needs pyyaml without declaring it.
SDK = ("judgeval==1.6.0", "opentelemetry-api<1.46", "pyyaml")
LEGACY_SDK = ("judgeval==0.0.32",)
NODE_SDK = ("judgeval@1.2.1",)
# It needs an older jsonschema-rs than the server does.
SCHEMATHESIS = ("schemathesis==4.32.5",)


def installed(packages):
    name = sha256(repr((packages, sys.version)).encode()).hexdigest()[:16]
    folder = platformdirs.user_cache_path("judgeweb-test-clients") / name
    if not (folder / "complete").exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        if packages is NODE_SDK:
            subprocess.run(["npm", "install", "--ignore-scripts", "--prefix", folder, *packages], check=True)
        else:
            uv, python = find_uv_bin(), folder / "bin/python"
            subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, folder], check=True)
            subprocess.run([uv, "pip", "install", "--compile-bytecode", "--python", python, *packages], check=True)
        (folder / "complete").touch()
    return folder


def run(packages, arguments, project, home, **variables):
    """Run Python or Node with the packages and an admin's key. It can reach only loopback. Returns its output."""
    folder = installed(packages)
    node = [shutil.which("node"), "--require", HERE / "guard/loopback.cjs"]
    environment = {
        "PATH": f"{folder}/bin:/usr/bin:/bin",
        "HOME": str(home),
        "LANG": "C.UTF-8",
        "PYTHONPATH": str(HERE / "guard"),
        "PYTHONDONTWRITEBYTECODE": "1",
        "NODE_PATH": str(folder / "node_modules"),
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "JUDGMENT_API_URL": project.stack.url,
        "JUDGMENT_API_KEY": project.keys["admin"],
        "JUDGMENT_ORG_ID": ORGANIZATION_ID,
        "PROJECT": project.slug,
    }
    command = [*(node if packages is NODE_SDK else [folder / "bin/python"]), *arguments]
    done = subprocess.run(command, env=environment | variables, cwd=home, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout[-20_000:] + done.stderr[-20_000:]
    return done.stdout
