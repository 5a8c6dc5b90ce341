from judges import scoring

REMEMBERS = """\
seen = []

class Evaluator:
    def evaluate(self, span):
        seen.append(span.output)
        return EvaluationResult(label="ok", explanation=", ".join(seen))
"""


def test_what_code_remembers_of_one_project_never_reaches_another(make_judge, outsider):
    ours, theirs = make_judge(source=REMEMBERS), make_judge(source=REMEMBERS, actor=outsider)
    for version, output in [(ours, "ours"), (theirs, "theirs")]:
        [outcome] = scoring.score(version, [{"output": output, "attributes": {}}])
        assert outcome.explanation == output
