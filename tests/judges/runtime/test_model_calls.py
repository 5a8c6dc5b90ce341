import threading
import time

import pytest

from judges.runtime import code
from judges.runtime.types import Halt, ModelError, Spec


class Echo:
    def __init__(self, before=lambda prompt: None):
        self.before, self.calls = before, 0

    def llm(self, prompt, *, system=None, level="lite"):
        self.calls += 1
        self.before(prompt)
        return f"{prompt}/{system}/{level}"

    def embed(self, texts):
        return [[len(text), 1.0] for text in texts]


def test_the_parent_makes_the_calls(evaluator, run):
    spec = evaluator("return f\"{llm(span.output, system='s', level='high')} {embed('abc')} {embed(['a'])}\"")
    assert run(spec, "p", models=Echo())[0].label == "p/s/high [3, 1.0] [[1, 1.0]]"


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_calls_of_different_units_overlap_and_stay_apart(spec_of, run, kind):
    all_waiting = threading.Barrier(20, timeout=20)
    spec = spec_of(f"""
        class Evaluator:
            {kind} evaluate(self, span):
                self.mine = span.output
                print("before", end=" ")
                answer = llm(span.output)
                print(self.mine)
                return answer
    """)
    outcomes = run(spec, *map(str, range(40)), models=Echo(lambda _: all_waiting.wait()), debug=True)
    assert [(o.label, o.logs) for o in outcomes] == [(f"{n}/None/lite", f"before {n}\n") for n in range(40)]


def test_waiting_for_a_model_is_not_timed_but_a_hang_is(evaluator, run, short_time_limit):
    spec = evaluator("answer = llm(span.output)\nwhile span.output == 'hang': pass\nreturn answer")
    assert run(spec, "slow", models=Echo(lambda _: time.sleep(0.7)))[0].status == "scored"
    assert [o.status for o in run(spec, "a", "hang", "b", models=Echo())] == ["scored", "failed", "scored"]


def test_a_failed_call_fails_its_unit_and_a_halt_stops_the_batch(evaluator, run):
    def before(prompt):
        if prompt != "fine":
            raise {"error": ModelError, "halt": Halt}[prompt](f"It is an {prompt}.")

    spec = evaluator("return llm(span.output)")
    fine, failed = run(spec, "fine", "error", models=Echo(before))
    assert (fine.status, failed.explanation) == ("scored", "ModelError: It is an error.")
    with pytest.raises(Halt):
        run(spec, "fine", "halt", models=Echo(before))
    assert "no model provider" in run(spec, "fine")[0].explanation


def test_one_unit_cannot_call_without_end(evaluator, run):
    models = Echo()
    outcomes = run(evaluator("while span.output: llm('again')\nreturn True"), "", "loop", "", models=models)
    assert (models.calls, [outcome.status for outcome in outcomes]) == (50, ["scored", "failed", "scored"])


def test_code_that_hides_its_calls_gets_none(evaluator, run):
    spec, models = evaluator("return eval('l' + 'lm')('x')"), Echo()
    assert not code.calls_models(spec.config)
    assert (run(spec, "", models=models)[0].status, models.calls) == ("failed", 0)


@pytest.mark.parametrize(
    ("source", "calls"),
    [
        ("x = map(embed, y)", True),
        ("from judgeweb import llm as ask", True),
        ("x = span.attributes['llm.model_name']  # llm(x)", False),
        ("llm = [s for s in spans]\nlen(llm)", False),
        ("export class A { f() { return llm('x') } }", True),
    ],
)
def test_model_calls_are_found_in_the_source(source, calls):
    assert code.calls_models(code.from_source(source)) is calls


def test_typescript_asks_models_too(run):
    source = """export class Asks {
        async scoreExample(example) {
            const [a, b] = await Promise.all([llm("a"), llm(example.actualOutput, { level: "high" })]);
            return { score: (await embed("four"))[0], reason: `${a} ${b}` };
        }
    }"""
    both_waiting = threading.Barrier(2, timeout=20)
    spec = Spec("custom", "numeric", code.from_source(source), ())
    [outcome] = run(spec, "b", models=Echo(lambda _: both_waiting.wait()))
    assert (outcome.score, outcome.explanation) == (4, "a/None/lite b/None/high")
