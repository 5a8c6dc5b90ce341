"""Pages fit a desktop, a laptop and a phone, with no console error and no serious axe-core finding, light or dark."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.server import Project

# Each width, with a colour scheme in which axe-core checks it.
VIEWS = ((1440, "light"), (1024, None), (390, "dark"))
# Preloading fetches the stylesheets again in a way that the content security policy refuses.
AXE_OPTIONS = {"preload": False, "resultTypes": ["violations"]}
CUT_OFF = """() => [...document.querySelectorAll("html, .sidebar nav, .table-wrap, .detail, .panel, dialog")]
    .filter((box) => box.scrollWidth > box.clientWidth + 1).map((box) => box.className || box.tagName)"""

PROJECT_PAGES = ("", "spans/", "runs/", "review/", "datasets/", "alerts/", "settings/members/", "settings/audit/")
EVALUATOR_PAGES = ("", "results/", "versions/", "compare/", "agreement/", "edit/")

LONG_NAMES = """
from evaluations.datasets import services as datasets
from evaluations.experiments.services import run_on_dataset
from evaluations.traces.ingest import ingest
from evaluations.traces.records import from_attributes
from django.utils import timezone
from judges.runtime.types import Output
from judges.services.drafts import new_draft
from judges.services.versions import create_judge
from judgeweb.accounts.access import Actor
from judgeweb.accounts.services.keys import create_key

project, word, text = Project.objects.get(pk=pk), "Unbroken" * 10, "競合他社の名前 مرحبا بالعالم Проверка " * 2
actor = Actor.for_command(project, text)
User.objects.filter(memberships__project=project).update(name=word)
version = create_judge(actor=actor, draft=new_draft(
    project=project, name=word, description=text * 5, judge_type="deterministic", score_type="categorical",
    config={"expression": {"check": "contains_any", "field": "output", "keywords": [word]}},
    outputs=[Output(word, False), Output(text.strip(), True)], cadence="continuous",
))
attributes = {"input.value": text * 9, "output.value": word * 9, word: word}
ingest(project=project, records=[from_attributes(attributes, name=word, start_time=timezone.now())])
dataset = datasets.create_dataset(actor=actor, name=word)
datasets.add_rows(actor=actor, dataset=dataset, rows=[{"input": text, "output": word}])
experiment = run_on_dataset(actor=actor, dataset=dataset, versions=[version])
create_key(actor=actor, name=word, role="viewer")
result = [f"evaluators/{version.judge_id}/results/", f"datasets/{dataset.pk}/", f"example-runs/{experiment.pk}/"]
"""


def faults_of(page, *, axe=True):
    """What is wrong with the page as it stands."""
    expect(page.locator(".htmx-request")).to_have_count(0, timeout=20_000)
    faults = []
    for width, scheme in VIEWS:
        page.set_viewport_size({"width": width, "height": 900})
        faults += [f"{page.url} at {width}: {box} scrolls sideways" for box in page.evaluate(CUT_OFF)]
        if axe and scheme:
            page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
            for found in Axe().run(page, options=AXE_OPTIONS).response["violations"]:
                if found["impact"] in ("serious", "critical"):
                    faults.append(f"{page.url} at {width}, {scheme}: {found['id']} in {found['nodes'][0]['html']}")
    return faults


def test_the_check_notices_what_it_is_for(page):
    page.set_content('<html lang="en"><title>Wide</title><p style="width: 500px; color: #eee">Pale</p>')
    faults = "\n".join(faults_of(page))
    assert "at 390: HTML scrolls sideways" in faults and "light: color-contrast" in faults


def test_the_demo_fits_and_is_accessible(stack, page):
    stack.manage("demo")
    slug, project_id, judge_id = stack.python("""
        judge = Judge.objects.get(name="no-competitors", project__name__contains="synthetic demo")
        result = [judge.project.slug, judge.project.pk, str(judge.pk)]
    """)
    busy = "result = any(run.is_active for run in Run.objects.filter(version__judge__project=pk))"
    stack.wait_until(lambda: not stack.python(busy, pk=project_id), timeout=180, interval=0.5)
    project, faults = Project(stack, project_id, slug, keys={}), []
    page.goto(project.url)
    faults += faults_of(page)  # the sign-in page
    project.sign_in(page)
    for path in [*PROJECT_PAGES, *(f"evaluators/{judge_id}/{tab}" for tab in EVALUATOR_PAGES)]:
        assert page.goto(project.url + path).ok
        if path.endswith("edit/"):
            page.locator(".tried .chip").first.wait_for()
        faults += faults_of(page)
        if path.startswith("evaluators/") and not path.endswith("edit/"):
            expect(page.get_by_role("navigation", name="Evaluator").locator("[aria-current]")).to_have_count(1)

    dataset_id = stack.python("result = Project.objects.get(pk=pk).datasets.get().pk", pk=project_id)
    for path, opener, opened in (
        (f"datasets/{dataset_id}/", "[data-row-link]", "#panel .facts"),
        ("spans/", "[data-row-link]", "#panel .unit"),
        ("", "text=New evaluator", "#dialog .card"),
        ("", "text=Review the evidence", "#dialog .stats"),
    ):
        page.goto(project.url + path)
        page.locator(opener).first.click()
        expect(page.locator(opened).first).to_be_in_viewport(timeout=20_000)
        faults += faults_of(page)
    assert not faults, "\n".join(faults)


def test_long_and_non_latin_names_push_nothing_out_of_sight(stack, page):
    project, faults = stack.project(), []
    project.sign_in(page)
    paths = stack.python(LONG_NAMES, pk=project.id)
    stack.wait_until(
        lambda: stack.python("result = Result.objects.filter(version__judge__project=pk).count() == 2", pk=project.id)
    )
    for path in (*PROJECT_PAGES, *paths, "example-runs/", "settings/keys/", "spans/"):
        assert page.goto(project.url + path).ok
        faults += faults_of(page, axe=False)
    page.locator("[data-row-link]").click()
    page.locator("#panel .labels summary").click()
    faults += faults_of(page, axe=False)
    assert not faults, "\n".join(faults)
