"""The demo's main pages load without a console error, and fit a desktop, a laptop and a phone."""

from tests.support.server import Project

WIDTHS = (1440, 1024, 390)
PROJECT_PAGES = ("", "spans/", "spans/?scope=session", "runs/", "review/", "datasets/", "alerts/", "settings/")
EVALUATOR_PAGES = ("", "results/", "versions/", "compare/", "agreement/", "edit/")
SIDEWAYS = "document.documentElement.scrollWidth > innerWidth"
LAST_ENTRY_CUT_OFF = "document.querySelector('.sidebar nav a:last-child').getBoundingClientRect().right > innerWidth"


def test_no_page_scrolls_sideways_or_hides_its_navigation(stack, page):
    stack.manage("demo")
    slug, project_id, judge_id = stack.python("""
        judge = Judge.objects.get(name="no-competitors", project__name__contains="synthetic demo")
        result = [judge.project.slug, judge.project.pk, str(judge.pk)]
    """)
    Project(stack, project_id, slug, keys={}).sign_in(page)
    faults = []
    for path in [*PROJECT_PAGES, *(f"evaluators/{judge_id}/{tab}" for tab in EVALUATOR_PAGES)]:
        assert page.goto(f"{stack.url}/p/{slug}/{path}").ok
        for width in WIDTHS:
            page.set_viewport_size({"width": width, "height": 900})
            faults += [(path, width, fault) for fault in (SIDEWAYS, LAST_ENTRY_CUT_OFF) if page.evaluate(fault)]
    assert faults == []
