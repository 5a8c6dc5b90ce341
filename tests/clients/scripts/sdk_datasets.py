"""judgeval 1.6: create, extend, read, list and delete a dataset."""

import os

from judgeval import Judgeval
from judgeval.data import Example

datasets = Judgeval(project_name=os.environ["PROJECT"]).datasets
name = "golden set/refunds"
dataset = datasets.create(name, examples=[Example.create(input="a", actual_output="b")])
dataset.add_examples([Example.create(input="c", actual_output="d")])
assert sorted(e["input"] for e in datasets.get(name)) == ["a", "c"]
assert name in [d.name for d in datasets.list()]
assert len(dataset.versions()) == 2
datasets.create("scratch", examples=[Example.create(input="e")])
assert datasets.delete("scratch")
