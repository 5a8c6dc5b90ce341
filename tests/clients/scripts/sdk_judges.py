"""judgeval 1.6: create and update judges."""

import base64
import io
import os
import tarfile
from pathlib import Path

from judgeval import Judgeval
from judgeval.exceptions import JudgmentAPIError

client = Judgeval(project_name=os.environ["PROJECT"])
name = "polite"

judge = client.agent_judges.create(name=name, prompt="Is it polite?", score_type="binary")
assert (judge.major_version, judge.minor_version) == (0, 0), judge
updated = client.agent_judges.update(judge_id=judge.judge_id, prompt="Is it kind?")
assert (updated.prompt, updated.minor_version) == ("Is it kind?", 1), updated

described = client.agent_judges.update(judge_id=judge.judge_id, judge_description="Tone check")
assert (described.judge_description, described.minor_version) == ("Tone check", 1), described
restored = client.agent_judges.update(judge_id=judge.judge_id, source_major_version=0, source_minor_version=0)
assert (restored.prompt, restored.minor_version) == ("Is it polite?", 2), restored

try:
    client.agent_judges.create(name=name, prompt="again", score_type="binary")
    raise AssertionError("duplicate name was accepted")
except JudgmentAPIError as error:
    assert error.status_code == 409, error

[project_id] = [project["project_id"] for project in client.api.list_projects()["projects"]]
archive = io.BytesIO()
with tarfile.open(fileobj=archive, mode="w:gz") as tar:
    tar.add(Path(__file__).parent / "refund_judge.py", arcname="refund_judge.py")
code = client.api.create_judge(
    project_id,
    {
        "judge": {
            "name": f"code-{name}",
            "judgeType": "custom",
            "initialVersion": {
                "scoreType": "categorical",
                "outputs": [{"name": "Mentioned", "description": ""}, {"name": "Absent", "description": ""}],
            },
            "config": {
                "bundleBase64": base64.b64encode(archive.getvalue()).decode(),
                "entrypointPath": "refund_judge.py",
                "className": "RefundJudge",
            },
        }
    },
)
assert code["judge_id"] in [j["id"] for j in client.api.list_judges(project_id, version="production")["judges"]]
assert client.api.delete_judge(project_id, code["judge_id"])["deleted_count"] == 1
