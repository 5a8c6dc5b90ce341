"""Every route, used once a round with valid input, on a project that `scale` has filled.

A round makes one of everything, reads every page and route that shows it, and removes it again: each subject's method
yields between making and removing.
"""

import json
import re
import tarfile
import time
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from io import BytesIO
from random import Random
from statistics import median
from typing import Any
from urllib.parse import urlsplit
from uuid import uuid4

from benchmarks import runs, workload
from benchmarks.files import FLAGGED
from benchmarks.preview import Editor
from benchmarks.stack import Api, Project, wait_until
from tests.support.mock_provider import MockProvider
from tests.support.server import PASSWORD

PAGES, API = "/p/<project>/", "/v1/projects/<project>/"
PARAMETER = re.compile(r"<(\w+)>")
SLOW_AND_FLAKY = """
import time

class Evaluator:
    def evaluate(self, span):
        time.sleep(0.005)
        return EvaluationResult(label="ok", score=1 / (len(span.attributes["output.value"]) % 2))
"""
FIRST, SECOND = {"major": 0, "minor": 0}, {"major": 0, "minor": 1}


class Tour:
    def __init__(self, project: Project, mock: MockProvider, seed: int) -> None:
        self.project, self.mock, self.draw = project, mock, Random(seed)
        self.routes = project.stack.python("from tests.system.world import routes; result = list(routes())")
        self.times: dict[tuple[str, str], list[float]] = defaultdict(list)
        self.api = project.api()
        self.judge = next(each["id"] for each in self.api.get("judges").json()["judges"] if each["name"] == "rivals")
        self.own = f"evaluators/{self.judge}/"
        self.editor = Editor(project, self.own + "edit/?from=0.0")
        self.browser, self.stranger = self.editor.browser, Api(project.stack.url)
        self.browser.headers.update({"HX-Request": None, "Authorization": self.api.headers["Authorization"]})
        for client in (self.api, self.browser, self.stranger):
            client.hooks["response"].append(self.record)

    def record(self, reply: Any, **_: Any) -> None:
        started, path = time.perf_counter(), urlsplit(reply.url).path
        assert reply.content is not None and reply.ok, (reply.request.method, path, reply.status_code, reply.text[:300])
        # A form that is refused comes back with a 200.
        assert 'aria-invalid="true"' not in reply.text[:200_000], (path, reply.text[:3000])
        fitting = [route for route in self.routes if re.fullmatch(PARAMETER.sub("[^/]+", route), path)]
        route = min(fitting, key=lambda route: route.count("<"))
        seconds = reply.elapsed.total_seconds() + time.perf_counter() - started
        self.times[reply.request.method, route].append(seconds * 1000)

    def submit(self, path: str, **fields: Any) -> Any:
        return self.browser.post(path, data=fields, allow_redirects=False)

    def latest(self, model: str, column: str = "pk", **where: Any) -> Any:
        code = f"""
            order = "-created_at" if {model}._meta.pk.get_internal_type() == "UUIDField" else "-pk"
            result = {model}.objects.filter(**where).order_by(order).values_list(column, flat=True).first()
        """
        return self.project.stack.python(code, column=column, where=where)

    def settle(self) -> None:
        wait_until(lambda: not self.latest("Run", state__in=["queued", "running"]), timeout=300)

    def round(self) -> None:
        self.name = f"tour-{uuid4().hex[:8]}"
        with self.project.stack.connect() as database:
            some = "SELECT id, trace_id, in_trace_id, span_id FROM traces_span WHERE id >= %s AND project_id = %s"
            start = self.draw.randrange(self.latest("Span") // 2)
            self.unit = database.execute(some + " ORDER BY id LIMIT 1", [start, self.project.id]).fetchone()
        self.ids = {"project": self.project.slug, "judge_id": self.judge, "evaluators/pk": self.judge, "start": 0}
        self.ids |= {"scope": "span", "unit_id": self.unit[0], "trace_id": self.unit[1], "traces/pk": self.unit[2]}
        self.ids["version_id"] = self.latest("Version", judge=self.judge, minor=0)
        parts = [
            self.people(),
            self.models(),
            self.alerts(),
            self.datasets(),
            self.files(),
            self.releases(),
            self.history(),
        ]
        for part in parts:
            next(part)
        self.traces()
        self.authoring()
        self.read_everything()
        for part in reversed(parts):
            next(part, None)

    def read_everything(self) -> None:
        def value(match: re.Match) -> str:
            if match[1] == "unit_id" and "/tree/" in match.string:
                return str(self.unit[2])
            before = match.string[: match.start()].split("/")[-2]
            return str(self.ids.get(f"{before}/{match[1]}", self.ids.get(match[1], "unknown")))

        for route in self.routes:
            query = f"?filter=trace_id='{self.unit[1]}'" if route == f"{PAGES}export/" else ""
            path = PARAMETER.sub(value, route) + ("?version=0.1&from=0.0&to=0.1" if "<judge_id>" in route else query)
            reply = self.browser.get(path, hooks={"response": lambda reply, **_: None}, allow_redirects=False)
            if reply.status_code not in (405, 409) and "unknown" not in path:
                self.record(reply)

    def people(self) -> Iterator[None]:
        self.submit("settings/", name="Scale")
        self.submit("settings/keys/", name=self.name, role="viewer")
        self.submit("settings/members/", role="viewer")
        self.submit(f"settings/invitations/{self.latest('Invitation')}/withdraw/")
        person = [self.project.id, "viewer", f"{self.name}@example.com", PASSWORD]
        self.project.stack.python("make_person(*person)", person=person)
        self.stranger.get("/sign-in/")
        for path, form in (("/sign-in/", {"username": person[2], "password": PASSWORD}), ("/sign-out/", {})):
            token = {"csrfmiddlewaretoken": self.stranger.cookies["judgeweb_csrf"]}
            assert self.stranger.post(path, data=form | token, allow_redirects=False).is_redirect
        member = f"settings/members/{self.latest('Membership')}/"
        self.submit(member + "role/", role="developer")
        self.submit("settings/data/", days="")
        self.api.put("retention", json={"days": None})
        for path in ("/v1/projects", "/v1/projects/resolve/", "/validate_api_key/", "/auth/validate_api_key/"):
            self.api.post(path, json={"project_name": self.project.slug})
        yield
        self.submit(f"settings/keys/{self.latest('ApiKey')}/revoke/")
        self.submit(member + "remove/")

    def models(self) -> Iterator[None]:
        settings = self.mock.settings(name=self.name)
        self.api.post("providers", json=settings)
        self.api.delete(f"providers/{self.latest('Provider')}")
        form = settings | settings["models"] | {"concurrency": 4}
        self.submit("settings/providers/new/", **form)
        self.ids["provider_id"] = self.latest("Provider")
        own = f"settings/providers/{self.ids['provider_id']}/"
        self.submit(own, **form)
        self.submit(own + "price/", model=form["lite"], input=1, output=2)
        self.submit(own + "test/")
        self.submit(own + "default/")
        self.submit("settings/providers/", daily_cap=20)
        yield
        self.submit(own + "delete/")

    def alerts(self) -> Iterator[None]:
        check = {"expression": {"check": "exists", "field": "output"}}
        judge = runs.create(self.api, self.name, check)
        receiver = {"url": f"{self.mock.url}/hook", "secret": self.name}
        action = {"id": "a", "enabled": True, "type": "webhook", "config": receiver}
        group = {"id": "g", "name": "", "enabled": True, "environment_names": [], "when": {"kind": "any"}}
        group |= {"frequency": {"count": 1, "window_seconds": 1}, "cooldown_seconds": 0, "actions": [action]}
        change = {"source_version": FIRST, "target_version": SECOND, "promote_to_production": False}
        self.api.post(f"judges/{judge}/action-groups", json=change | {"action_groups": [group]})
        self.submit(f"evaluators/{judge}/shadow/", version="0.1")
        self.api.post(f"judges/{judge}/shadow", json={"version": None})
        self.api.post(f"judges/{judge}/promote", json={"version": SECOND})
        self.submit(f"alerts/versions/{self.latest('Version')}/test/", group="g")
        self.submit("alerts/webhooks/new/", url=f"{self.mock.url}/hook")
        hook = f"alerts/webhooks/{self.latest('Webhook')}/"
        self.submit(hook + "test/")
        self.submit(f"live/span/{self.unit[0]}/score/{judge}/{self.unit[0]}/")
        self.api.post("traces/evaluate", json={"trace_ids": [self.unit[1]], "judge_names": [self.name]})
        self.api.post("traces/evaluate-all", json={"judge_names": [self.name], "limit": 100})
        self.ids["uid"] = wait_until(lambda: self.latest("Firing", "uid"))
        yield
        self.submit(hook + "remove/")
        self.submit(f"evaluators/{judge}/discard/")
        self.submit(f"evaluators/{judge}/delete/")

    def datasets(self) -> Iterator[None]:
        examples = [{"input": f"Question {number}", "actual_output": "Try Hooli"} for number in range(100)]
        self.api.post("datasets", json={"name": self.name, "examples": examples})
        self.api.post(f"datasets/{self.name}/examples", json={"examples": examples})
        self.api.delete(f"datasets/{self.name}")
        self.submit("datasets/new/", name=self.name)
        self.ids["dataset_id"] = self.ids["id_or_name"] = self.latest("Dataset", name=self.name)
        own = f"datasets/{self.ids['dataset_id']}/"
        self.submit(f"datasets/add/?filter={FLAGGED}", dataset=self.name, limit=100)
        self.submit(f"datasets/add/span/{self.unit[0]}/", dataset=self.name)
        self.submit(own + "examples/new/", actual_output="Try Globex")
        self.ids["example_id"] = self.latest("Example")
        self.submit(own + "runs/new/", versions=[self.ids["version_id"]])
        self.ids["experiment_id"] = self.latest("Experiment")
        run = {"id": str(uuid4()), "eval_name": self.name, "project_name": self.project.slug}
        self.api.post(
            "eval-queue/examples", json=run | {"examples": examples, "judgment_scorers": [{"name": "rivals"}]}
        )
        self.ids["experiments/run_id"] = run["id"]
        scores = [
            {"name": "local", "scorer_name": "local", "score_type": "numeric", "score": 1, "value": 1, "success": True}
        ]
        results = [{"data_object": example, "scorers_data": scores} for example in examples]
        self.api.post("eval-results/examples", json={"run": run | {"id": str(uuid4())}, "results": results})
        legacy = run | {"eval_name": f"{self.name} legacy"}
        self.api.post("/eval-run-name-exists/", json=legacy)
        self.api.post("/check_experiment_type/", json=legacy)
        self.api.post("/log_eval_results/", json={"run": legacy, "results": results})
        self.settle()
        yield
        self.submit(f"example-runs/{self.ids['experiment_id']}/delete/")
        self.submit(f"{own}{self.ids['example_id']}/remove/")
        self.submit(own + "delete/")

    def files(self) -> Iterator[None]:
        table = "input,output\n" + "A question,An answer\n" * 100
        reply = self.browser.post("import/", files={"file": ("spans.csv", table)})
        self.ids["import/pk"] = reply.url.split("/")[-2]
        yield
        self.submit(f"import/{self.ids['import/pk']}/discard/")

    def releases(self) -> Iterator[None]:
        own, judge = self.own, f"judges/{self.judge}/"
        self.api.post(
            judge + "reviews", json={"reviews": [{"trace_id": self.unit[1], "span_id": self.unit[3], "label": "ok"}]}
        )
        self.submit(f"review/{self.judge}/", unit=self.unit[0], label="ok")
        self.submit(f"labels/span/{self.unit[0]}/", judge=self.judge, label="ok")
        self.submit(own + "gates/", max_error_rate=50)
        self.api.put(judge + "gates", json={})
        self.api.post(judge + "pause")
        self.api.post(judge + "resume")
        self.submit(own + "pause/")
        self.api.post(judge + "promote", json={"version": SECOND})
        self.api.post(judge + "rollback", json={})
        self.submit(own + "promote/evidence/?version=0.1")
        self.submit(own + "promote/?version=0.1", version="0.1", expected="0.0")
        self.browser.get(own + "rollback/")
        self.submit(own + "rollback/", expected="0.1")
        assert self.latest("Promotion", "is_rollback") and self.latest("Promotion", "after__minor") == 0
        self.submit(own + "promote/close/")
        yield
        self.submit(own + "rescore/")
        self.settle()

    def history(self) -> Iterator[None]:
        judge = runs.create(self.api, f"{self.name}-slow", {"source": SLOW_AND_FLAKY})
        self.api.post("runs/estimate", json={"judge_id": judge})
        self.submit(f"evaluators/{judge}/runs/count/", version="0.0", sampling_rate=100)
        for start, act in (
            (partial(self.api.post, "runs", json={"judge_id": judge}), self.api.post),
            (partial(self.submit, f"evaluators/{judge}/runs/new/", version="0.0", sampling_rate=100), self.submit),
        ):
            start()
            run = self.ids["run_id"] = self.latest("Run")
            wait_until(partial(self.latest, "Run", "failed"))
            for action in ("cancel", "resume", "cancel", "retry", "cancel"):
                act(f"runs/{run}/{action}" + "/" * (act == self.submit))
        yield
        self.api.delete(f"judges/{judge}")

    def traces(self) -> None:
        spans = workload.spans(512, self.draw.randrange(10**6), time.time_ns())
        body, headers = next(workload.requests(spans)), {"Content-Type": "application/x-protobuf"}
        for path in ("/v1/traces", "/otel/v1/traces", "/api/public/otel/v1/traces"):
            self.api.post(path, data=body, headers=headers)
        trace = self.latest("Trace", "trace_id")
        self.api.post(f"traces/{trace}/tags", json={"tags": ["tour"]})
        self.api.post(
            "judge-results", json={"judge_name": "outside", "target": {"type": "trace", "trace_id": trace}, "value": 1}
        )
        self.api.delete(f"traces/{trace}")
        self.submit(f"traces/{self.latest('Trace')}/delete/")
        self.api.post("check", json={"judges": ["rivals"], "span": {"attributes": {"output.value": "Try Hooli"}}})

    def authoring(self) -> None:
        editor = Editor(self.project, "evaluators/create/?template=contains-any-keyword")
        editor.type([self.name])
        editor.document["name"] = f"{self.name}-made"
        template, code = json.dumps(editor.document), json.dumps(self.editor.document)
        self.submit("evaluators/editor/test/", document=code, free_limit=1000, paid_limit=5)
        self.submit(f"evaluators/editor/unit/{self.unit[0]}/", document=code, scope="span")
        self.submit("evaluators/editor/as-code/", document=template)
        self.submit("evaluators/editor/save/", document=template)
        self.api.delete(f"judges/{self.latest('Version', 'judge')}")
        self.submit(self.own + "describe/", description=self.name)
        self.api.patch(f"judges/{self.judge}", json={"update": {"judgeDescription": ""}})
        found = self.api.post(f"judges/{self.judge}/lookup", json={"include_code_url": True})
        bundle = self.api.get(re.findall(r"/v1/code/[^\"]+", found.text)[0]).content
        with tarfile.open(fileobj=BytesIO(bundle)) as archive:
            [entrypoint] = archive.getnames()
        metadata = {"scorer_name": f"{self.name}-sent", "entrypoint_path": entrypoint, "class_name": "Evaluator"}
        metadata |= {"response_type": "categorical", "categories": [{"value": "flagged"}, {"value": "ok"}]}
        self.api.post("scorers/custom/bundle", data={"metadata": json.dumps(metadata)}, files={"bundle": bundle})
        self.api.delete(f"judges/{self.latest('Version', 'judge')}")
        self.api.patch(f"behaviors/{self.latest('Label', judge=self.judge)}", json={"description": self.name})
        draft = {"name": "draft", "judgeType": "custom", "config": {"source": runs.EVALUATOR}}
        self.api.post("judges/test", json={"judge": draft, "limit": 1000})

    def report(self, slower_than: float = 100) -> None:
        medians = {request: median(times) for request, times in self.times.items()}
        print(f"{len(medians)} methods on routes; the median takes {median(medians.values()):.0f} ms. Slower ones:")
        for (method, route), ms in sorted(medians.items(), key=lambda item: -item[1]):
            if ms > slower_than:
                print(f"| {method} {route.removeprefix(PAGES).replace(API, 'API ')} | {ms:,.0f} |")
        print("Not visited:", *sorted(set(self.routes) - {route for _, route in medians}), sep="\n  ")


def tour(project: Project, seed: int, rounds: int = 3, slower_than: float = 100) -> None:
    with MockProvider() as mock:
        visit = Tour(project, mock, seed)
        for _ in range(rounds):
            visit.round()
        visit.report(slower_than)
