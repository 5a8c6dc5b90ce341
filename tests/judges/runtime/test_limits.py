import pytest

from judges.runtime import code, limits

HEAD = """
import ctypes, os, sys

def write_everywhere(data):
    for descriptor in range(8):
        try:
            os.write(descriptor, data)
        except OSError:
            pass
"""


@pytest.fixture
def obedient(evaluator):
    return evaluator("result = [True]\nexec(span.output)\nreturn result[0]", head=HEAD)


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("hog = [bytes(300_000_000) for _ in range(9)]", "more than 1,024 MB"),
        ("while True: print('x' * 1000)", "printed more than 1,000,000"),
        ("while True: write_everywhere(b'x' * 65536)", "other than a result"),
        ("write_everywhere(b'nonsense\\n')", "other than a result"),
        ("""write_everywhere(b'{"rows":[[999,0,"x",1,true,"",""]]}\\n')""", "other than a result"),
        ("sys.exit(0)", "exited"),
        ("os._exit(3)", "exited with status 3"),
        ("ctypes.string_at(0)", "crashed"),
        ("raise KeyboardInterrupt", "KeyboardInterrupt"),
        ("(again := lambda f: f(f))(again)", "RecursionError"),
        ("result[0] = float('nan')", "nan"),
        ("result[0] = 1e300", "finite"),
        ("result[0] = None", "returned nothing"),
        ("result[0] = {'score': 1, 'pased': False}", "no key 'pased'. Use"),
        ("result[0] = EvaluationResult('ok')", "Write label="),
        ("result[0] = EvaluationResult(1, metadata={'a': 'x' * 100_000})", "metadata is over"),
    ],
)
def test_a_unit_that_misbehaves_fails_alone(obedient, run, statement, reason):
    outcomes = run(obedient, *["pass"] * 300, statement, *["pass"] * 300)
    assert [at for at, outcome in enumerate(outcomes) if outcome.status != "scored"] == [300]
    assert outcomes[300].status == "failed"
    assert reason in outcomes[300].explanation


def test_an_endless_loop_fails_alone(obedient, run, short_time_limit):
    outcomes = run(obedient, "pass", "pass", "while True: pass", "pass")
    assert [outcome.status for outcome in outcomes] == ["scored", "scored", "failed", "scored"]
    assert outcomes[2].explanation == "The evaluator took more than 0.5 seconds."


def test_the_time_limit_is_for_each_unit_not_the_batch(obedient, run, short_time_limit):
    assert {outcome.status for outcome in run(obedient, *["import time; time.sleep(0.1)"] * 7)} == {"scored"}


def test_a_cluster_of_crashes_does_not_cost_the_rest(obedient, run):
    outcomes = run(obedient, *["os._exit(1)"] * 6, *["pass"] * 1500)
    assert [outcome.status for outcome in outcomes] == ["failed"] * 6 + ["scored"] * 1500


def test_a_batch_that_only_hangs_is_given_up(obedient, run, monkeypatch):
    monkeypatch.setattr(limits, "UNIT_SECONDS", 0.1)
    outcomes = run(obedient, *["while True: pass"] * 3000)
    assert {outcome.status for outcome in outcomes} == {"failed"}
    untried = [outcome for outcome in outcomes if outcome.explanation.startswith("Not tried")]
    assert len(untried) == 2996
    assert "took more than 0.1 seconds" in untried[0].explanation


def test_code_that_hangs_on_import_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "LOAD_SECONDS", 0.3)
    with pytest.raises(code.CodeError, match="seconds to load"):
        code.inspect(code.from_source("while True: pass"))


def test_large_units_and_results_keep_their_order(evaluator, run):
    spec = evaluator("return EvaluationResult(len(span.output), explanation='é' * 20_000)")
    sizes = [9_000_000, 1, 9_000_001, *range(600)]
    outcomes = run(spec, *({"output": "x" * size} for size in sizes))
    assert [outcome.score for outcome in outcomes] == sizes
    assert len(outcomes[-1].explanation) == limits.EXPLANATION_CHARS
