"""Judgeweb, from this checkout, with its default settings."""

import time
import tomllib
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import psutil

from benchmarks.peers.product import PAGE_SIZE, PROTOBUF, Judged, Product
from benchmarks.runs import EVALUATOR, create
from benchmarks.stack import Api, Project, Stack, wait_until
from tests.support.server import ROOT


class Judgeweb(Product):
    name = "Judgeweb"
    method = (
        "`judgeweb serve` on its embedded PostgreSQL, fsync on, every request authenticated. "
        "History: `POST runs` with a Python evaluator in the sandbox, a result for each span. "
        "Call: `POST check`, full CPython. List: `GET spans`, with every attribute."
    )

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.running = ExitStack()
        self.projects: dict[str, Project] = {}
        self.sessions: dict[str, Api] = {}

    @classmethod
    def install(cls) -> None:
        """It runs from the environment that runs the benchmark."""

    def version(self) -> str:
        return tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]

    def start(self) -> None:
        self.stack = self.running.enter_context(Stack(home=self.folder / "home"))
        self.sessions = {name: self._session(project) for name, project in self.projects.items()}
        self.browser = Api(self.stack.url)
        self.browser.get("/").raise_for_status()

    def _session(self, project: Project) -> Api:
        project.stack = self.stack
        return project.api()

    def stop(self) -> None:
        self.running.close()

    def processes(self) -> list[psutil.Process]:
        return self.stack.processes()

    def create_project(self, project: str) -> None:
        self.projects[project] = made = self.stack.project(project)
        self.sessions[project] = made.api()
        made.person()

    def send(self, project: str, body: bytes) -> None:
        reply = self.sessions[project].post("/v1/traces", data=body, headers=PROTOBUF)
        assert (reply.status_code, reply.content) == (200, b""), reply.content

    def count(self, project: str) -> int:
        return self.sessions[project].get("spans/count").json()["count"]

    def list_page(self, project: str) -> int:
        return len(self.sessions[project].get("spans", params={"limit": PAGE_SIZE}).json()["spans"])

    def rendered_page(self, project: str) -> int:
        cookie = self.projects[project].person().cookie
        reply = self.browser.get(f"{self.projects[project].url}spans/", cookies={cookie["name"]: cookie["value"]})
        return reply.text.partition("<tbody")[2].partition("</tbody>")[0].count("<tr")

    def judge_history(self, project: str) -> Judged:
        api = self.sessions[project]
        judge_id = create(api, "rivals", {"source": EVALUATOR})
        started = time.perf_counter()
        run = f"runs/{api.post('runs', json={'judge_id': judge_id}).json()['id']}"
        wait_until(lambda: api.get(run).json()["state"] not in ("queued", "running"), timeout=600, interval=0.02)
        seconds, state = time.perf_counter() - started, api.get(run).json()
        return Judged(seconds, spans=state["scored"], flagged=state["labels"].get("flagged", 0))

    def sandboxed_judge(self, project: str) -> Callable[[str], str]:
        api = self.sessions[project]
        create(api, "guard", {"source": EVALUATOR})

        def label(output: str) -> str:
            body = {"judges": ["guard"], "span": {"attributes": {"output.value": output}}}
            return api.post("check", json=body).json()["results"][0]["label"]

        return label
