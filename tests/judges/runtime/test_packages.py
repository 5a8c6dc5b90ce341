import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from judges.runtime import packages
from judges.runtime.types import Halt


@pytest.fixture
def index(tmp_path, monkeypatch):
    """A folder of wheels as the only source of packages."""
    for name, version, needs in [("greeter", "1.0", "words"), ("greeter", "2.0", "words"), ("words", "3.1", None)]:
        with zipfile.ZipFile(tmp_path / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
            about = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
            wheel.writestr(f"{name}.py", f"VERSION = {version!r}")
            wheel.writestr(
                f"{name}-{version}.dist-info/METADATA", about + (f"Requires-Dist: {needs}\n" if needs else "")
            )
            wheel.writestr(
                f"{name}-{version}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
            )
            wheel.writestr(f"{name}-{version}.dist-info/RECORD", "")
    (tmp_path / "setup.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with tarfile.open(tmp_path / "sourceonly-1.0.tar.gz", "w:gz") as source:
        source.add(tmp_path / "setup.py", "sourceonly-1.0/setup.py")
    (tmp_path / "uv.toml").write_text(f'no-index = true\nfind-links = ["{tmp_path}"]')
    monkeypatch.setenv("UV_CONFIG_FILE", str(tmp_path / "uv.toml"))
    monkeypatch.setenv("JUDGEWEB_CACHE", str(tmp_path / "cache"))
    return tmp_path


def test_requirements_become_pins_that_scoring_installs(index, evaluator, run):
    pins = packages.resolve("\ufeff# ours\r\n\r\nGreeter <2  # old\r\njudgeval==1.6\r\narize[all]\r\n")
    assert pins == ["greeter==1.0", "words==3.1"]
    head = "import greeter, pathlib, words; pathlib.Path.home()"
    spec = evaluator("return greeter.VERSION + words.VERSION", head=head, packages=pins)
    assert run(spec, "")[0].label == "1.03.1"


def test_packages_are_installed_once(index):
    said = []
    with ThreadPoolExecutor(3) as threads:
        folders = set(threads.map(lambda _: packages.ensure(["words==3.1"], said.append), range(3)))
    assert (len(folders), said.count("Installing words==3.1")) == (1, 1)


def test_nothing_of_a_package_runs_at_install(index):
    with pytest.raises(ValueError, match=r"line 2: .*sourceonly"):
        packages.resolve("words\nsourceonly")
    with pytest.raises(Halt, match="could not be installed"):
        packages.ensure(["sourceonly==1.0"])
    assert not (index / "ran").exists()


@pytest.mark.parametrize(
    "line", ["-e .", "--index-url x", "-r other.txt", "./local", "a @ file:///a.whl", "a.tar.gz", "a b"]
)
def test_only_names_and_versions_are_accepted(index, line):
    with pytest.raises(ValueError, match=r"line 2: .* is not a package name"):
        packages.resolve(f"words\n{line}")


def test_numpy_works_in_the_sandbox(evaluator, run, pins):
    body = "return EvaluationResult(numpy.linalg.det(numpy.eye(200) @ numpy.eye(200)), metadata={'a': numpy.arange(2)})"
    [outcome] = run(evaluator(body, head="import numpy", packages=pins("numpy")), "")
    assert (outcome.score, outcome.metadata) == (1, {"a": [0, 1]})
