"""The wheel, built from the source distribution and installed away from the checkout, serves a page and its assets."""

import re
import subprocess
import sys

from uv import find_uv_bin

from tests.support.server import ROOT, Api, Stack


def test_installed_wheel_serves(tmp_path):
    def uv(*arguments):
        subprocess.run([find_uv_bin(), "--quiet", *arguments], cwd=tmp_path, check=True)

    uv("build", "--python", sys.executable, "--out-dir", "dist", ROOT)
    uv("venv", "--python", sys.executable, "venv")
    uv("pip", "install", "--python", "venv", "--constraint", ROOT / "requirements.txt", *tmp_path.glob("dist/*.whl"))

    with Stack(command=[tmp_path / "venv/bin/judgeweb"]) as stack:
        site = Api(stack.url)
        page = site.get(re.search(r"http\S+/join/\S+", stack.log())[0])
        assert "Create the first admin" in page.text
        assets = re.findall(r'"(/static/[^"#]+)', page.text)
        assert assets
        assert {site.get(asset).status_code for asset in assets} == {200}
        assert "api_key" in stack.manage("token", "--project", "Wheel", "--role", "ingest").stdout
