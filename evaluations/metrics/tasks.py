from evaluations import tallying
from evaluations.metrics.models import Intake
from judgeweb.work import every


@every(20)
def merge_intake() -> None:
    tallying.merge(Intake, by=["project_id"], sums=Intake.TOTALS)
