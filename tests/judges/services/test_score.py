from judges import scoring
from judges.runtime import code
from judges.services.drafts import new_draft

REMEMBERS = """\
seen = []

class Evaluator:
    def evaluate(self, span):
        seen.append(span.output)
        return EvaluationResult(label="ok", explanation=", ".join(seen))
"""


def test_what_a_drafts_code_remembers_of_one_project_never_reaches_another(project, other_project):
    for owner in (project, other_project):
        config = code.from_source(REMEMBERS)
        draft = new_draft(project=owner, name="same", judge_type="custom", score_type="categorical", config=config)
        [outcome] = scoring.score(draft, [{"output": owner.name, "attributes": {}}])
        assert outcome.explanation == owner.name
