"""A version's actions in a file: with names in place of this project's ids, and without secrets."""

import secrets
from dataclasses import dataclass, field
from typing import Any

from evaluations.datasets.services import ensure_dataset
from judgeweb.accounts.access import Actor
from judgeweb.accounts.models import Project

Json = dict[str, Any]

NO_ADDRESS = "https://example.invalid/enter-the-address"
# Even a webhook's address can be a secret.
PUBLIC_KEYS = {
    "webhook": (),
    "slack": ("team_id", "channel_id", "message", "custom_attribute_keys"),
    "email": ("email_address",),
}


class Exporter:
    def __init__(self, project: Project) -> None:
        self.judges = {str(pk): name for pk, name in project.judges.values_list("pk", "name")}
        datasets = project.datasets.values_list("pk", "name")
        self.datasets = {key: name for pk, name in datasets for key in (str(pk), name)}

    def groups(self, stored: list[Json]) -> list[Json]:
        return [
            group | {"actions": [action | {"config": self._config(action)} for action in group["actions"]]}
            for group in stored
        ]

    def _config(self, action: Json) -> Json:
        config = action["config"]
        match action["type"]:
            case "dataset":
                return {"dataset": self.datasets.get(config["dataset_id"])}
            case "run_behavior":
                return {"evaluators": [name for pk in config["judge_ids"] if (name := self.judges.get(pk.lower()))]}
        return _public(action)


@dataclass
class Importer:
    actor: Actor
    notes: dict[str, None] = field(default_factory=dict)

    def groups(self, wanted: list[Json], before: list[Json], here: list[Json]) -> list[Json]:
        """The project's groups, with the changes that the file made from `before` to `wanted`."""
        merged, unchanged = {group["id"]: group for group in here}, {group["id"]: group for group in before}
        for group in wanted:
            if unchanged.pop(group["id"], None) != group:
                present = merged.get(group["id"], {}).get("actions", [])
                actions = (self._action(group["name"], action, present) for action in group["actions"])
                merged[group["id"]] = group | {"actions": [action for action in actions if action]}
        return [group for pk, group in merged.items() if pk not in unchanged]

    def _action(self, rule: str, action: Json, present: list[Json]) -> Json | None:
        config = action["config"]
        match action["type"]:
            case "dataset":
                if not config["dataset"]:
                    self.notes[f"The rule “{rule}” added to a dataset that was deleted. That action is left out."] = (
                        None
                    )
                    return None
                dataset = ensure_dataset(actor=self.actor, name=config["dataset"])
                return action | {"config": {"dataset_id": str(dataset.pk)}}
            case "run_behavior":
                found = dict(self.actor.project.judges.filter(name__in=config["evaluators"]).values_list("name", "pk"))
                for name in (name for name in config["evaluators"] if name not in found):
                    self.notes[f"The rule “{rule}” will not run “{name}”, which this project lacks."] = None
                ids = [str(found[name]) for name in config["evaluators"] if name in found]
                return action | {"config": {"judge_ids": ids}} if ids else None
        return self._outward(rule, action, present)

    def _outward(self, rule: str, action: Json, present: list[Json]) -> Json:
        """Spans leave the project only for an address that someone has approved here."""
        kind, config = action["type"], _public(action)
        own = next((each for each in present if (each["id"], each["type"]) == (action["id"], kind)), None)
        if own and own["config"].get("email_address") == config.get("email_address"):
            private = {key: value for key, value in own["config"].items() if key not in PUBLIC_KEYS[kind]}
            return action | {"enabled": action["enabled"] and own["enabled"], "config": config | private}
        if kind == "webhook":
            config = {"url": NO_ADDRESS, "secret": secrets.token_urlsafe()}
        step = {"webhook": "Enter its address and secret", "slack": "Enter its address"}.get(kind, "Check its address")
        self.notes[f"The {kind} action of the rule “{rule}” is off. {step} in the editor, and switch it on."] = None
        return action | {"enabled": False, "config": config}


def _public(action: Json) -> Json:
    return {key: action["config"][key] for key in PUBLIC_KEYS[action["type"]] if key in action["config"]}
