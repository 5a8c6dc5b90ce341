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
