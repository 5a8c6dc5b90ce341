"""judgeval 1.6: one hosted run (needs sdk_upload.py first) and one local run."""

import os

from judgeval import Judgeval
from judgeval.data import Example
from judgeval.judges import BinaryResponse, Judge, NumericResponse


class NotEmpty(Judge[BinaryResponse]):
    async def score(self, data):
        return BinaryResponse(value=bool(data["actual_output"]), reason="length check")


class Broken(Judge[NumericResponse]):
    async def score(self, data):
        raise RuntimeError("on purpose")


examples = [
    Example.create(input="Too small?", actual_output="We refund it."),
    Example.create(input="Hours?", actual_output="Nine to five."),
]
evaluation = Judgeval(project_name=os.environ["PROJECT"]).evaluation.create()

hosted = evaluation.run(examples, ["refund-check"], "hosted", timeout_seconds=60)
assert [r.scorers_data[0].value for r in hosted] == ["Mentioned", "Absent"], hosted

local = evaluation.run(examples, [NotEmpty(), Broken()], "local", timeout_seconds=60)
by_name = {s.name: s for s in local[0].scorers_data}
assert by_name["NotEmpty"].value == "Yes" and by_name["Broken"].error == "on purpose", local
