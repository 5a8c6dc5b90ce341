"""Code to begin from in the editor. Each is a file in `sources`, which only the sandbox ever runs."""

from pathlib import Path
from typing import NamedTuple


class Starter(NamedTuple):
    slug: str
    title: str
    summary: str
    language: str
    source: str
    requirements: str


def _starter(file: str, title: str, summary: str, requirements: str = "") -> Starter:
    path = Path(__file__).parent / "sources" / file
    language = "python" if path.suffix == ".py" else "typescript"
    source = path.read_text(encoding="utf-8")
    return Starter(path.stem.replace("_", "-"), title, summary, language, source, requirements)


STARTERS = [
    _starter("plain.py", "Plain evaluator", "Read a span and return a label."),
    _starter("length_limit.py", "Length limit", "The output stays under a number of words."),
    _starter("sql_parses.py", "SQL parses", "The SQL in the output is well formed.", "sqlglot\n"),
    _starter("url_allow_list.py", "URL allow-list", "Every link in the output goes to a domain that you allow."),
    _starter("tool_parameters.py", "Tool-call parameter names", "Tool calls use the parameters that each tool takes."),
    _starter("rouge_l.py", "ROUGE-L", "How much of a reference answer the output follows, word by word."),
    _starter("embedding_similarity.py", "Embedding similarity", "How close the output is in meaning. Asks a model."),
    _starter("repeated_tool_calls.py", "Agent loops", "For trace scope: the agent repeats the same tool call."),
    _starter("judgeval_scorer.py", "JudgevalScorer", "A scorer written for Judgment's Python SDK."),
    _starter("typescript.ts", "TypeScript scorer", "A scorer written for Judgment's TypeScript SDK."),
]
