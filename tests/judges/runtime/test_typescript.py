import json
import socket
import sys

import pytest

from judges.runtime import code
from judges.runtime.sandbox import deno
from judges.runtime.types import Halt, Spec

SCORER = """
import { JudgevalScorer } from '@judgment/sdk';
import { Example } from '@judgment/sdk/data';
import { ScorerData } from '@judgment/sdk/data';

export class Sample extends JudgevalScorer {
    constructor(threshold: number = 0.4, strict_mode: boolean = false) {
        super("sample", threshold, undefined, true, true, strict_mode, true);
    }

    async scoreExample(example: Example): Promise<ScorerData> {
        const before = this.score;
        let error: string | null = null;
        try {
            console.log("saw", { output: example.actualOutput });
            this.score = JSON.parse(example.actualOutput ?? "1");
        } catch (e) {
            error = e instanceof Error ? e.message : String(e);
        }
        return {
            name: this.name, threshold: this.threshold, success: this._successCheck(), score: this.score ?? 0, error,
            reason: `${before} ${example.span.name}`, verbose_logs: "the logs",
            additional_metadata: { half: "\\ud83e" },
        };
    }

    get name(): string {
        return "Sample TS Scorer";
    }
}
"""

OBEDIENT = """export class Obedient {
    async scoreExample(example) {
        return { score: (await (async () => {}).constructor(example.actualOutput)()) ?? 1 };
    }
}"""


@pytest.fixture
def obedient():
    return Spec("custom", "numeric", code.from_source(OBEDIENT), ())


def test_a_typescript_scorer_is_recognised_and_scores(run):
    config = code.from_source(SCORER)
    info = code.inspect(config)
    assert (config["language"], info.name, info.threshold) == ("typescript", "Sample TS Scorer", 0.4)
    spec = Spec("custom", info.score_type, config, info.outputs, info.threshold)
    good, poor, broken, lacking = run(spec, "0.45", {"output": "0.1", "name": "n"}, "x", {}, debug=True)
    assert (good.label, good.score, good.passed, good.logs) == ("pass", 0.45, True, 'saw { output: "0.45" }\n')
    assert good.metadata == {"half": "\ufffd", "verbose_logs": "the logs"}
    assert (poor.passed, poor.explanation) == (False, "undefined n")
    assert (broken.status, broken.score) == ("failed", None)
    assert (lacking.status, lacking.explanation) == ("skipped", "No value for output.")


@pytest.mark.parametrize(
    ("source", "line", "message"),
    [
        ("export class A {\n  scoreExample( {\n}}}", 3, "xpect"),
        ("\n\nthrow new Error('no');\nexport {}", 3, "Error: no"),
        ("\nimport pad from 'left-pad';\npad();", 2, "left-pad"),
        ("class Hidden { scoreExample() {} }", None, "Export a class"),
    ],
)
def test_typescript_that_does_not_load_is_refused_with_its_line(source, line, message):
    with pytest.raises(code.CodeError) as caught:
        code.inspect(code.from_source(source, "typescript"))
    assert message in caught.value.message
    assert (caught.value.file, caught.value.line) == ("evaluator.ts", line)


def test_a_bundle_imports_its_own_modules_and_data(run):
    main = """import { half } from "./lib/maths";
    import data from "./data.json" with { type: "json" };
    export default class { scoreExample() { return { score: half(data.n) }; } }"""
    files = {"main.ts": main, "lib/maths.ts": "export const half = (n: number) => n / 2;", "data.json": '{"n": 1}'}
    assert run(Spec("custom", "numeric", {"files": files, "entrypoint": "main.ts"}, ()), "")[0].score == 0.5


def test_typescript_has_no_permissions(obedient, run, tmp_path):
    (tmp_path / "secret.json").write_text('"hunter2"')
    secret, new = json.dumps(str(tmp_path / "secret.json")), json.dumps(str(tmp_path / "new"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        port = listener.getsockname()[1]
        attempts = [
            f"Deno.readTextFileSync({secret})",
            f"Deno.writeTextFileSync({new}, '')",
            f"await import('file://' + {secret}, {{ with: {{ type: 'json' }} }})",
            f"await fetch('http://127.0.0.1:{port}')",
            f"await import('http://127.0.0.1:{port}/module.ts')",
            "Deno.env.toObject()",
            f"new Deno.Command({json.dumps(sys.executable)}).outputSync()",
        ]
        assert [outcome.status for outcome in run(obedient, *attempts, "")] == ["failed"] * 7 + ["scored"]
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_a_written_out_import_cannot_reach_the_disk(tmp_path):
    """Deno asks no permission for these, so it is Landlock that refuses."""
    (tmp_path / "secret.json").write_text('"hunter2"')
    source = f'import secret from "{(tmp_path / "secret.json").as_uri()}" with {{ type: "json" }};\nthrow secret;'
    with pytest.raises(code.CodeError, match="Permission denied"):
        code.inspect(code.from_source(source, "typescript"))


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("for (const hog = []; ; ) hog.push(new Array(8e6).fill(0.5));", "MB of memory"),
        ("for (const hog = []; ; ) hog.push(new ArrayBuffer(3e8));", "allocation failed"),
        ("for (;;) console.log('x'.repeat(1000));", "printed more than"),
        ("Deno.exit(3)", "exited with status 3"),
        ("return NaN", "NaN"),
    ],
)
def test_a_typescript_unit_that_misbehaves_fails_alone(obedient, run, statement, reason):
    outcomes = run(obedient, "", statement, "")
    assert [outcome.status for outcome in outcomes] == ["scored", "failed", "scored"]
    assert reason in outcomes[1].explanation


def test_typescript_that_hangs_fails_alone(obedient, run, short_time_limit):
    outcomes = run(obedient, "", "for (;;);", "await new Promise(() => {})", "")
    assert ["took more than" in outcome.explanation for outcome in outcomes] == [False, True, True, False]


def test_without_deno_the_message_says_how_to_get_it(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "deno", None)
    deno.binary.cache_clear()
    with pytest.raises(Halt, match="pip install deno"):
        run(Spec("custom", "numeric", code.from_source("export class NoDeno {}"), ()), "")


def test_success_that_is_only_truthy_by_accident_is_not_a_pass(run):
    source = "export class A { scoreExample(e) { return { score: 1, success: eval(e.actualOutput) }; } }"
    outcomes = run(Spec("custom", "numeric", code.from_source(source), ()), "'false'", "Promise.resolve(false)", "true")
    assert [outcome.passed for outcome in outcomes] == [None, None, True]
