import re
from pathlib import Path

from evaluations.scoring import selection


def test_every_filter_in_the_manual_runs(project, make_spans, make_judge):
    make_judge("tone")
    make_spans("fine")
    manual = (Path(__file__).parents[3] / "docs/filters.md").read_text()
    inline = re.findall(r"`([(\w][^`\n]* (?:=|!=|>=|<|IN|CONTAINS|LIKE|IS) [^`\n]+)`", manual)
    examples = re.findall(r"```sql\n(.*?)```", manual, re.DOTALL) + inline
    assert len(examples) > 14
    assert {selection.units(project, "span", example).count() for example in examples} == {0, 1}


def test_the_readmes_evaluator_runs(make_spans, make_judge, run_all):
    make_spans("Try Hooli", "Fine")
    [source] = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[3] / "README.md").read_text(), re.DOTALL)
    assert run_all(make_judge(source=source)).labels == {"flagged": 1, "ok": 1}
