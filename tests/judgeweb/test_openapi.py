from django.core.management import call_command


def test_the_document_is_valid_and_is_generated_without_a_warning(tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "openapi.yaml")


def test_every_route_says_what_it_does_and_what_it_takes(client):
    paths = client.get("/v1/openapi.json").json()["paths"]
    operations = {(method, path): each for path, methods in paths.items() for method, each in methods.items()}
    assert [key for key, each in operations.items() if not each.get("summary")] == []
    update = operations["patch", "/v1/projects/{project}/judges/{judge_id}"]
    assert (update["x-role"], update["security"]) == ("developer", [{"apiKey": []}])


def test_the_page_shows_nested_fields(client):
    page = client.get("/v1/docs").text
    assert all(text in page for text in ("Update a judge", "newVersionFromSource", "bundleBase64", "cooldown_seconds"))
