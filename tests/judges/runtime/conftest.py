from textwrap import dedent, indent

import pytest

from judges.runtime import code, limits, packages, scoring
from judges.runtime.types import Output, Spec


@pytest.fixture
def spec_of():
    """A spec for source or a config, with the score type and labels that saving it would find."""

    def make(source, **extra):
        config = (code.from_source(dedent(source)) if isinstance(source, str) else source) | extra
        info = code.inspect(config)
        return Spec("custom", info.score_type, config, info.outputs, 0.5 if info.threshold is None else info.threshold)

    return make


@pytest.fixture
def evaluator():
    """A spec for an Evaluator with this body."""

    def make(body, head="", **extra):
        source = f"{dedent(head)}\nclass Evaluator:\n    def evaluate(self, span):\n{indent(dedent(body), ' ' * 8)}\n"
        return Spec("custom", "binary", code.from_source(source) | extra, (Output("yes", True), Output("no", False)))

    return make


@pytest.fixture
def run():
    """Score units, where a text stands for a span with that output."""

    def score(spec, *units, **options):
        units = [{"output": u, "attributes": {"output.value": u}} if isinstance(u, str) else u for u in units]
        return scoring.score(spec, units, **options)

    return score


@pytest.fixture
def short_time_limit(monkeypatch):
    monkeypatch.setattr(limits, "UNIT_SECONDS", 0.5)


@pytest.fixture
def pins():
    """Real packages, from whichever index uv is set to use."""

    def resolve(requirements):
        try:
            return packages.resolve(requirements)
        except ValueError as error:
            if "Failed to fetch" not in str(error):
                raise
            pytest.skip("needs a package index")

    return resolve
