"""Score units with a version. Tests in the editor, runs, live scoring, datasets and guardrails all come through here."""

from collections.abc import Sequence

from judges.models import JudgeType, Version
from judges.runtime import code, scoring
from judges.runtime.types import Outcome, Unit


def score(version: Version, units: Sequence[Unit], *, debug: bool = False) -> list[Outcome]:
    return scoring.score(version.spec, list(units), debug=debug)


def calls_models(version: Version) -> bool:
    """Whether scoring with this version costs money and waits on a provider."""
    judge_type = version.judge.judge_type
    return judge_type == JudgeType.PROMPT or (judge_type == JudgeType.CUSTOM and code.calls_models(version.config))
