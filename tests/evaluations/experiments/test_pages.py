import pytest
from django.urls import reverse

from evaluations.datasets import services as datasets
from evaluations.datasets.models import Example
from evaluations.experiments import services
from evaluations.runs.services import cancel_run
from evaluations.scoring.models import Result
from tests.fixtures import signed_in, work_off_runs


@pytest.fixture
def dataset(admin):
    dataset = datasets.ensure_dataset(actor=admin, name="golden")
    rows = [{"output": "Try <i>Hooli</i>"}, {"output": "Try Initech"}, {"output": "Stay"}, {"input": "Unanswered"}]
    datasets.add_rows(actor=admin, dataset=dataset, rows=rows)
    return dataset


@pytest.fixture
def experiment(admin, dataset, make_judge):
    experiment = services.run_on_dataset(actor=admin, dataset=dataset, versions=[make_judge()])
    work_off_runs()
    return experiment


def test_a_draft_runs_beside_production(developer, viewer, dataset, make_judge, make_version):
    live = make_judge()
    draft = make_version(live, keywords=["Hooli", "Initech"])
    url, chosen = reverse("experiments:new", args=[dataset.project.slug, dataset.pk]), [live.pk, draft.pk]
    assert signed_in(viewer).post(url, {"versions": chosen}).status_code == 403
    assert "Choose at least one" in signed_in(developer).post(url).text
    results = signed_in(developer).post(url, {"versions": chosen}).url
    assert "every 1s" in signed_in(viewer).get(results).text
    work_off_runs()
    page = signed_in(viewer).get(results + "?show=failing")
    assert [summary.pass_rate for summary in page.context["summaries"]] == [2 / 3, 1 / 3]
    assert [[one.label for _, one in row[2]] for row in page.context["rows"]] == [["flagged"] * 2, ["ok", "flagged"]]
    assert "every 1s" not in page.text and "&lt;i&gt;Hooli" in page.text


def test_an_outsider_sees_nothing(outsider, experiment, dataset):
    client = signed_in(outsider)
    for slug in (experiment.project.slug, outsider.project.slug):
        assert client.get(reverse("experiments:detail", args=[slug, experiment.pk])).status_code == 404
        assert client.get(reverse("datasets:detail", args=[slug, dataset.pk])).status_code == 404


def test_a_run_keeps_its_examples_until_it_is_deleted_too(admin, dataset, experiment):
    client, slug = signed_in(admin), admin.project.slug
    first = dataset.examples.earliest("pk")
    client.post(reverse("datasets:remove_example", args=[slug, dataset.pk, first.pk]))
    assert "Hooli" not in client.get(dataset.get_absolute_url()).text
    client.post(reverse("datasets:delete", args=[slug, dataset.pk]))
    assert "flagged" in client.get(reverse("experiments:example", args=[slug, experiment.pk, first.pk])).text
    client.post(reverse("experiments:delete", args=[slug, experiment.pk]))
    assert not Example.objects.exists() and not Result.objects.exists()


def test_the_query_count_does_not_grow_with_the_examples(admin, dataset, make_judge, django_assert_max_num_queries):
    datasets.add_rows(actor=admin, dataset=dataset, rows=[{"output": str(number)} for number in range(120)])
    experiment = services.run_on_dataset(actor=admin, dataset=dataset, versions=[make_judge()])
    work_off_runs()
    client = signed_in(admin)
    with django_assert_max_num_queries(12):
        page = client.get(experiment.get_absolute_url())
    after = client.get(experiment.get_absolute_url(), {"cursor": page.context["next_cursor"]})
    assert (page.context["rows"][-1][1][-1], after.context["rows"][0][1][-1]) == ("45", "46")


def test_examples_that_a_stopped_run_never_reached_count_as_errors(admin, dataset, make_judge):
    experiment = services.run_on_dataset(actor=admin, dataset=dataset, versions=[make_judge()])
    run = experiment.runs.get()
    cancel_run(actor=admin, run=run)
    assert len(signed_in(admin).get(experiment.get_absolute_url(), {"show": "errors"}).context["rows"]) == 4
    assert signed_in(admin).get(run.get_absolute_url()).status_code == 200
