from evaluations import tallying
from evaluations.scoring.models import Tally
from judgeweb.work import every


@every(20)
def merge_tallies() -> None:
    by, sums = ("version_id", "hour", "status", "label", "passed"), ("count", "score_count", "score_sum")
    tallying.merge(Tally, by=by, sums=sums, latest=["last_at"], having="sum(count) <> 0")
