import json
import re
from pathlib import Path
from types import SimpleNamespace

import pytest

from judges.runtime import bundles, code, limits
from judges.runtime.types import Output, Spec

PAGE = (Path(__file__).parents[3] / "docs/writing-evaluators.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"```(json|python|typescript)\n(.*?)```", PAGE, re.DOTALL)
SPAN = {"output": "A refund.", "latency_ms": 10, "attributes": {"output.value": "A refund."}}
LABELS = ["match", "promises", "promises", "pass", "true", "found", "pass"]


@pytest.mark.parametrize(("example", "label"), list(zip(EXAMPLES, LABELS, strict=True)))
def test_the_manuals_examples_work(spec_of, run, example, label):
    language, source = example
    if language == "json":
        spec = Spec("deterministic", "binary", {"expression": json.loads(source)}, (Output("match"), Output("miss")))
    else:
        spec = spec_of(code.from_source(source, language))
    [outcome] = run(spec, SPAN, models=SimpleNamespace(llm=lambda prompt, **options: "Yes."))
    assert (outcome.status, outcome.label) == ("scored", label)


def test_the_manual_states_the_limits_in_force():
    for phrase in (
        f"| {limits.UNIT_SECONDS:g} seconds",
        f"| {limits.LOAD_SECONDS:g} seconds",
        f"| {limits.MEMORY_BYTES // 2**20:,} MB",
        f"| {limits.PRINTED_CHARS:,} characters",
        f"| {limits.METADATA_CHARS:,} characters",
        f"| {bundles.MAX_FILES} files, {bundles.MAX_BYTES // 2**20} MB",
    ):
        assert phrase in PAGE
