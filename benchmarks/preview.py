"""How long the editor's test takes on 1,000 spans, through the real server: `python -m benchmarks.preview`.

Every request carries code that the server has not seen, as when someone types, so no sandbox is warm for it.
"""

import argparse
import json
import time
from statistics import median

from benchmarks import workload
from benchmarks.ingest import send
from benchmarks.stack import Project, Stack, browser

SOURCE = """\
class Evaluator:
    def evaluate(self, span):
        output = span.attributes["output.value"]
        for name in {keywords!r}:
            if name in output:
                return EvaluationResult(label="flagged", score=0, explanation="Mentions " + name)
        return EvaluationResult(label="ok", score=1)
"""


class Editor:
    """Sends what the editor's page sends."""

    def __init__(self, project: Project, address: str) -> None:
        self.browser = browser(project)
        setup = self.browser.get(address).text.partition('id="editor-setup" type="application/json">')[2]
        self.document = json.loads(setup.partition("</script>")[0])["document"]
        self.browser.headers["HX-Request"] = "true"

    def type(self, keywords: list[str]) -> None:
        if self.document["code"]:
            self.document["code"]["files"][0]["text"] = SOURCE.format(keywords=keywords)
        else:
            self.document["checks"]["keywords"] = ", ".join(keywords)

    def save(self) -> str:
        """Returns the address at which the saved evaluator is edited."""
        reply = self.browser.post("evaluators/editor/save/", data={"document": json.dumps(self.document)})
        return reply.headers["HX-Redirect"].partition("versions/")[0] + "edit/"

    def test(self) -> float:
        form = {"document": json.dumps(self.document), "free_limit": 1000, "paid_limit": 5}
        started = time.perf_counter()
        reply = self.browser.post("evaluators/editor/test/", data=form)
        seconds = time.perf_counter() - started
        assert 'data-view="all" data-total="1000"' in reply.text and "from production" in reply.text, reply.text[:500]
        return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spans", type=int, default=20_000, help="how many the project holds")
    parser.add_argument("--edits", type=int, default=20)
    options = parser.parse_args()
    with Stack() as stack:
        project = stack.project()
        send(project, list(workload.requests(workload.spans(options.spans))))
        for title, choice in (("Python", "starter=plain"), ("Template", "template=contains-any-keyword")):
            editor = Editor(project, f"evaluators/create/?{choice}")
            editor.type(workload.COMPETITORS[:1])
            editor = Editor(project, editor.save())
            times = []
            for edit in range(options.edits):
                editor.type([*workload.COMPETITORS, f"keyword {edit}"])
                times.append(editor.test())
            print(f"{title}, beside production: median {median(times):.3f} s, slowest {max(times):.3f} s")


if __name__ == "__main__":
    main()
