"""Live scoring through the real server, broker and worker."""

from benchmarks import workload
from tests.fixtures import KEYWORD_SOURCE
from tests.judges.api.bodies import new_judge
from tests.support.live_fixtures import action_group

SLOW_SOURCE = "import time\n" + KEYWORD_SOURCE.replace("        if ", "        time.sleep({seconds})\n        if ")


def add_judge(project, name, source=KEYWORD_SOURCE, groups=(), **settings):
    settings = {"online_evaluation_mode": "continuous", "scope": "span"} | settings
    first = {"advancedSettings": settings, "actionConfig": {"action_groups": list(groups)}}
    reply = project.api().post("judges", json=new_judge("custom", {"source": source}, name, **first))
    assert reply.ok, reply.text
    return reply.json()["judge_id"]


def send(project, spans):
    for body in workload.requests(spans, size=50):
        reply = project.api("ingest").post("/v1/traces", data=body, headers={"Content-Type": "application/x-protobuf"})
        assert reply.ok, reply.text


def scored(project, name):
    return project.api().get("spans/count", params={"filter": f"eval.{name}.status = 'scored'"}).json()["count"]


def mentions(spans):
    return sum("Hooli" in workload.output_of(span) for span in spans)


def test_a_mention_pages_once_and_opens_the_gate_for_a_stacked_judge(stack, receiver):
    project, spans = stack.project(), workload.spans(300)
    group = action_group(("webhook", {"url": receiver.url, "secret": "s3cret"}), cooldown=300)
    add_judge(project, "gate", groups=[group])
    add_judge(project, "stacked", filter="eval.gate.label = 'flagged'")
    send(project, spans)
    stack.wait_until(lambda: scored(project, "gate") == 300 and scored(project, "stacked") == mentions(spans) > 0)
    stack.wait_until(lambda: receiver.received)
    assert [request.json["data"]["units"][0]["label"] for request in receiver.received] == ["flagged"]


def test_a_killed_worker_loses_and_doubles_nothing(stack):
    project, spans = stack.project(), workload.spans(300)
    judge_id = add_judge(project, "slow", SLOW_SOURCE.format(seconds=0.005), groups=[action_group()])
    send(project, spans)
    with stack.connect() as database:
        stack.wait_until(lambda: database.execute("SELECT FROM live_job WHERE claim IS NOT NULL").rowcount)
        stack.kill("workers")
        # Spares the test the wait for the dead worker's lease.
        database.execute("UPDATE live_job SET due_at = now()")
    send(project, spans)
    stack.wait_until(lambda: scored(project, "slow") == 300)
    assert project.api().get(f"judges/{judge_id}/health").json()["scored"] == 300
    counts = stack.python("result = [f.data['unit_count'] for f in Firing.objects.filter(project=pk)]", pk=project.id)
    assert sum(counts) == mentions(spans)


def test_a_slow_judge_does_not_hold_up_a_quick_one(stack):
    project = stack.project()
    slow = add_judge(project, "a-slow", SLOW_SOURCE.format(seconds=1))
    add_judge(project, "quick")
    send(project, workload.spans(40))
    stack.wait_until(lambda: scored(project, "quick") == 40)
    assert project.api().get(f"judges/{slow}/health").json()["queued"] > 0
    project.api().delete(f"judges/{slow}")
    # Later tests need not wait for the batch in hand.
    stack.kill("workers")


def test_the_panel_says_why_there_is_no_result_and_scores_now(stack, page):
    project = stack.project()
    add_judge(project, "by-hand", online_evaluation_mode="on_demand")
    send(project, workload.spans(1))
    project.sign_in(page, "developer")
    page.goto(f"{project.url}spans/")
    page.locator("[data-row-link]").first.click()
    panel = page.locator("#panel")
    panel.get_by_text("It runs on demand only.").wait_for()
    panel.get_by_role("button", name="Score now").click()
    panel.get_by_label("Results").wait_for()
    assert scored(project, "by-hand") == 1
