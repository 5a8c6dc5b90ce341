import pytest

from judges import scoring
from judges.providers import pins, services
from judges.runtime.types import Halt
from judges.services.drafts import draft_from
from judgeweb.errors import Invalid
from tests.judges.api.bodies import copy, lookup, update
from tests.judges.pages.editing import Editor

ASKS = "class Evaluator:\n    def evaluate(self, span):\n        return llm(span.output)\n"


@pytest.fixture
def add(admin, mock):
    def add(name, **models):
        provider = services.prepare(actor=admin, **mock.settings(name=name, models=models))
        services.make_default(actor=admin, provider=services.save_provider(actor=admin, provider=provider))
        return provider

    return add


def used(version, purpose="lite"):
    route = pins.route(version.judge.project, purpose, version)
    return route.provider.name, route.model


def test_a_new_default_reaches_no_saved_version(add, make_llm_judge, make_judge, make_version):
    add("First", lite="small", high="large")
    prompt, code = make_llm_judge(), make_judge(source=ASKS)
    add("Second", lite="other")
    assert (prompt.config["provider"], prompt.config["model"]) == used(prompt) == ("First", "small")
    assert [used(code, level)[1] for level in ("lite", "normal", "high")] == ["small", "small", "large"]
    assert used(make_version(prompt, config=prompt.config | {"prompt": "Reworded"})) == ("First", "small")
    assert used(make_version(prompt, config={"prompt": "Afresh"})) == ("Second", "other")


def test_another_level_takes_its_own_model_unless_one_is_named(add, make_llm_judge):
    add("First", lite="small", high="large")
    version = make_llm_judge()
    higher = version.config | {"reasoning_level": "high"}
    assert used(draft_from(version, config=higher), "high") == ("First", "large")
    assert used(draft_from(version, config=higher | {"model": "mine"}), "high") == ("First", "mine")


def test_versions_saved_before_any_provider_keep_the_first(add, make_llm_judge, make_judge):
    prompt, code = make_llm_judge(), make_judge(source=ASKS)
    with pytest.raises(Halt, match="no model provider"):
        scoring.score(prompt, [{"output": "Hello"}])
    add("First", lite="small")
    add("Second", lite="other", embedding="vectors")
    assert used(prompt) == used(code) == ("First", "small")
    assert (pins.choice(prompt).model, used(code, "embedding")) == ("small", ("Second", "vectors"))


def test_a_removed_provider_is_not_silently_replaced(add, make_llm_judge, admin):
    first = add("First", lite="small")
    version = make_llm_judge()
    add("Second", lite="other")
    services.delete_provider(actor=admin, provider=first)
    with pytest.raises(Halt, match="no provider named “First”"):
        used(version)
    with pytest.raises(Invalid, match="no provider named “First”"):
        make_llm_judge("another", config={"provider": "First"})
    add("First", lite="newer")
    assert used(version) == ("First", "small")


def test_code_leaves_a_removed_provider_when_it_is_edited(add, make_judge, admin, api):
    first = add("First", lite="small")
    version = make_judge(source=ASKS)
    saved = {"judge_id": version.judge_id}
    add("Second", lite="other")
    services.delete_provider(actor=admin, provider=first)

    update(api, saved, newVersionFromSource=copy(advancedSettings={"online_sampling_rate": 5}))
    assert lookup(api, saved)["definition"]["models"]["lite"] == {"provider": "First", "model": "small"}
    update(api, saved, newVersionFromSource=copy(target="0.2", config={"source": ASKS + "# By API"}))
    assert lookup(api, saved)["definition"]["models"]["lite"] == {"provider": "Second", "model": "other"}
    assert used(Editor.on(admin, version).paste(ASKS + "# In the editor").save()) == ("Second", "other")
