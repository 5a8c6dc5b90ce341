"""Score units with a version. Tests in the editor, runs, live scoring, datasets and guardrails all come here."""

from collections.abc import Sequence

from judges.models import JudgeType, Version
from judges.providers.gateway import Gateway, Payer
from judges.runtime import code, scoring
from judges.runtime.types import Outcome, Unit


def score(version: Version, units: Sequence[Unit], *, debug: bool = False, payer: Payer | None = None) -> list[Outcome]:
    models = Gateway(version.judge.project, version, payer) if calls_models(version) else None
    return scoring.score(version.spec, list(units), models=models, debug=debug)


def calls_models(version: Version) -> bool:
    """Whether scoring with this version costs money and waits on a provider."""
    judge_type = version.judge.judge_type
    return judge_type == JudgeType.PROMPT or (judge_type == JudgeType.CUSTOM and code.calls_models(version.config))
