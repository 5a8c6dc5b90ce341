"""A mock provider, and LLM judges that use it."""

import pytest

from tests.support.mock_provider import MockProvider


@pytest.fixture
def mock(settings, monkeypatch):
    settings.ALLOWED_PRIVATE_HOSTS = ["127.0.0.1"]
    monkeypatch.setattr("judges.providers.gateway.FIRST_WAIT", 0.01)
    with MockProvider() as running:
        yield running


@pytest.fixture
def add_provider(transactional_db, admin, mock):
    """Calls run in threads of their own, which see only what is committed."""
    from judges.providers import services

    def add(kind="openai", *, actor=admin, **changes):
        prepared = services.prepare(actor=actor, **mock.settings(kind, **changes))
        return services.save_provider(actor=actor, provider=prepared)

    return add


@pytest.fixture
def provider(add_provider):
    return add_provider()


@pytest.fixture
def make_llm_judge(make_judge):
    """Version 0.0 of an LLM judge, which the mock makes flag "Hooli"."""

    def make(name="tone", prompt="Does this name a competitor? {output}", *, config=(), **fields):
        return make_judge(name, judge_type="prompt", config={"prompt": prompt, **dict(config)}, **fields)

    return make
