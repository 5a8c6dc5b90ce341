import json
from datetime import timedelta
from io import BytesIO

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import OperationalError
from django.urls import reverse
from django.utils import timezone
from playwright.sync_api import expect

from evaluations.files import importing, tasks, uploads
from evaluations.files.models import PendingImport, Piece, Upload
from evaluations.traces.models import Span
from tests.fixtures import signed_in

CONTENT = b"input,output\n" + b"".join(b"question %d,answer\n" % number for number in range(10))


@pytest.fixture
def client(developer, monkeypatch):
    monkeypatch.setattr(uploads, "PIECE", 50)
    monkeypatch.setattr(importing, "BATCH", 4)
    return signed_in(developer)


def upload(client, content=CONTENT):
    return client.post(reverse("files:import", args=["support-bot"]), {"file": SimpleUploadedFile("a.csv", content)})


def fail_on_second_batch(monkeypatch, fail):
    calls, ingest = [], importing.ingest

    def flaky(**arguments):
        calls.append(len(arguments["records"]))
        return fail() if len(calls) == 2 else ingest(**arguments)

    monkeypatch.setattr(importing, "ingest", flaky)
    return calls


def test_another_worker_carries_on_where_one_died(client, monkeypatch):
    def die():
        raise OperationalError

    url = upload(client).url
    client.post(url)
    calls = fail_on_second_batch(monkeypatch, die)
    with pytest.raises(OperationalError):
        tasks.step()
    assert (Span.objects.count(), tasks.step()) == (4, False)
    assert b"<progress" in client.get(url).content
    PendingImport.objects.update(due_at=timezone.now() - timedelta(seconds=1))
    assert tasks.step()
    done = Upload.objects.get()
    assert (done.state, done.report["added"], done.report["repeated"], calls) == ("done", 10, 0, [4, 4, 4, 2])
    assert (Span.objects.count(), Piece.objects.count()) == (10, 0)


def test_a_stopped_import_can_be_started_again(client):
    url = upload(client).url
    client.post(url)
    client.post(f"{url}stop/")
    assert not tasks.step()
    assert b"stopped the import" in client.get(url).content
    client.post(url)
    assert tasks.step()
    assert Span.objects.count() == 10


def test_a_file_that_does_not_fit_is_explained_and_not_started(client):
    url = upload(client, b"<b>a</b>,b\n1,2").url
    assert b"The file has: &lt;b&gt;a&lt;/b&gt;, b" in client.post(url).content
    assert not PendingImport.objects.exists()
    client.post(f"{url}discard/")
    assert not Piece.objects.exists()


def test_the_size_limit_is_named(client, monkeypatch):
    monkeypatch.setattr(uploads, "MAX_BYTES", 10)
    assert b"An upload can be at most" in upload(client).content
    assert not Upload.objects.exists()


def test_a_large_upload_is_refused_before_its_body_is_read(client):
    class Unread(BytesIO):
        def read(self, size=-1):
            raise AssertionError("The body was read.")

    declared = {"CONTENT_LENGTH": str(2**31), "wsgi.input": Unread()}
    reply = client.post(reverse("files:import", args=["support-bot"]), {"file": "x"}, **declared)
    assert (reply.status_code, b"An upload can be at most 1 GB" in reply.content) == (413, True)


def test_only_the_projects_developers_may_import(client, viewer, outsider):
    url = upload(client).url
    assert [signed_in(actor).post(url).status_code for actor in (viewer, outsider)] == [403, 404]
    assert signed_in(outsider).get(url.replace("support-bot", "other")).status_code == 404


def test_upload_map_import_and_export_in_a_browser(stack, page):
    project = stack.project()
    project.sign_in(page, "developer")
    page.goto(f"{project.url}import/")
    content = b"Chats\n\nAsk;Answer;When\nHello?;Hi;31.03.2026\nBye?;=Bye;never\n"
    page.get_by_label("File").set_input_files({"name": "chats.csv", "mimeType": "text/csv", "buffer": content})
    page.get_by_role("button", name="Upload and preview").click()
    page.get_by_label("Input", exact=True).select_option("Ask")
    expect(page.get_by_role("cell", name="Hello?")).to_be_visible()
    # htmx listens to the new form only once it has settled.
    expect(page.locator(".htmx-settling, .htmx-added")).to_have_count(0)
    page.get_by_label("Time", exact=True).select_option("When")
    expect(page.get_by_text("“never” is not a time")).to_be_visible()
    page.get_by_role("button", name="Import", exact=True).click()
    page.get_by_role("link", name="Open the spans").click()
    page.get_by_text("Export", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="JSON Lines").click()
    assert json.loads(download.value.path().read_text())["input"] == "Hello?"


def test_the_commands(stack, tmp_path):
    done = stack.manage("import", "-", "--project", "From a file", "--input", "ask", input="Ask,output\na,b\nc,d,e\n")
    assert ("1 span added, 1 rejected" in done.stdout, "line 3" in done.stderr) == (True, True)
    stack.manage("export", "--project", "from-a-file", "--filter", "input = 'a'", "-o", tmp_path / "out.csv")
    assert '"a","b"' in (tmp_path / "out.csv").read_text()
    failed = stack.manage("import", tmp_path / "absent.csv", "--project", "From a file", check=False)
    assert (failed.returncode, "No such file" in failed.stderr) == (1, True)
