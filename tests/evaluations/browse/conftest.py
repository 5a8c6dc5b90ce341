import pytest

from tests.fixtures import signed_in


@pytest.fixture
def visit(viewer):
    """Gets an address under the project's Spans page, as a viewer."""
    client = signed_in(viewer)
    return lambda path="", **query: client.get(f"/p/{viewer.project.slug}/spans/{path}", query)
