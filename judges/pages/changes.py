"""What differs between two versions, for `judges/diff.html`."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, NamedTuple

from urllib3.util import parse_url

from judges.models import JudgeType, Scope, Version
from judges.services.actions import SECRET_KEYS, parse

_VERDICTS = {True: "passes", False: "fails", None: "neutral"}


class Change(NamedTuple):
    title: str
    before: str
    after: str


@dataclass
class Changes:
    """`texts` are compared line by line, and `settings` as whole values."""

    texts: list[Change]
    settings: list[Change]

    def __bool__(self) -> bool:
        return bool(self.texts or self.settings)


def between(before: Version | None, after: Version) -> Changes:
    """With no `before`, all of `after` is new."""
    return Changes(
        _differing(_texts(before) if before else {}, _texts(after)),
        _differing(_settings(before) if before else {}, _settings(after)),
    )


def _differing(before: dict[str, str], after: dict[str, str]) -> list[Change]:
    changes = (Change(title, before.get(title, ""), after.get(title, "")) for title in after | before)
    return [change for change in changes if change.before != change.after]


def _texts(version: Version) -> dict[str, str]:
    config = version.config
    match version.judge.judge_type:
        case JudgeType.DETERMINISTIC:
            texts = {"Checks": outline(config["expression"])}
        case JudgeType.CUSTOM:
            texts = {f"File {path}": text for path, text in config["files"].items()}
            for path, content in (config.get("binary_files") or {}).items():
                texts[f"File {path}"] = f"Binary file, {_fingerprint(content)}"
            texts["Installed packages"] = "\n".join(config.get("packages") or ())
        case _:
            texts = {"Prompt": config["prompt"]}
    labels = (f"{each.name} ({_VERDICTS[each.passes]}) {each.description}".rstrip() for each in version.spec.outputs)
    return texts | {
        "Labels": "\n".join(labels),
        "API triggers": outline(version.triggers) if version.triggers else "",
        "Actions": "\n".join(line for group in version.action_groups for line in _group(group)),
    }


def _settings(version: Version) -> dict[str, str]:
    settings = {
        key.replace("_", " ").capitalize(): value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for key, value in sorted(version.config.items())
        if key not in ("expression", "files", "binary_files", "packages", "prompt") and value not in (None, {}, [])
    }
    if version.judge.judge_type != JudgeType.DETERMINISTIC:
        settings["Passing score"] = f"{'≥' if version.higher_is_better else '≤'} {version.threshold}"
    settings |= {
        "Scope": version.get_scope_display(),
        "Filter": version.filter,
        "Span filter": version.span_filter,
        "Cadence": version.get_cadence_display(),
        "Sampling": f"{version.sampling_rate:g}%",
        "Environments": ", ".join(version.environments or ()) or "All",
    }
    if version.scope == Scope.SESSION:
        settings["After new traces"] = _switched(version.session_count_enabled, version.session_min_traces)
        settings["After idle minutes"] = _switched(version.session_idle_enabled, version.session_max_wait_minutes)
    return settings


def _switched(on: bool | None, value: float | None) -> str:
    return "Off" if on is False else "Default" if value is None else f"{value:g}"


def outline(value: Any) -> str:
    return "\n".join(_lines(value))


def _lines(value: Any) -> Iterator[str]:
    """JSON with one value to a line and no punctuation, so that one added keyword is one added line."""
    if isinstance(value, dict) and value:
        for key in sorted(value, key=lambda key: (key not in ("check", "field"), key)):
            if isinstance(value[key], dict | list) and value[key]:
                yield f"{key}:"
                yield from (f"  {line}" for line in _lines(value[key]))
            else:
                yield f"{key}: {outline(value[key])}"
    elif isinstance(value, list) and value:
        for item in value:
            yield from (f"{' ' if at else '-'} {line}" for at, line in enumerate(_lines(item)))
    else:
        yield json.dumps(value, ensure_ascii=False)


def _group(group: dict[str, Any]) -> Iterator[str]:
    when, frequency = parse([group])[0].when, group["frequency"]
    yield (group["name"] or "Unnamed rule") + ("" if group["enabled"] else " (off)")
    yield f"  on {when}, {frequency['count']:,} in {frequency['window_seconds']:,} s"
    yield f"  in {', '.join(group['environment_names']) or 'every environment'}"
    yield f"  then quiet for {group['cooldown_seconds']:,} s"
    for action in group["actions"]:
        shown = (f"{key.replace('_', ' ')} {_for_viewers(key, value)}" for key, value in action["config"].items())
        yield f"  {action['type']}: {', '.join(shown)}" + ("" if action["enabled"] else " (off)")


def _for_viewers(key: str, value: Any) -> Any:
    if key == "url":
        # Its path or password is often all that guards the receiver.
        return f"{parse_url(value).host} {_fingerprint(value)}"
    return _fingerprint(value) if key in SECRET_KEYS.values() else value


def _fingerprint(content: str) -> str:
    """Shows that something changed without showing it. A secret is hashed in its encrypted form."""
    return f"#{sha256(content.encode()).hexdigest()[:8]}"
