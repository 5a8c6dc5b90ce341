from typing import Any

from django import forms
from django.db.models import Max, Q

from judges.models import Version
from judgeweb.accounts.models import Project


class RunForm(forms.Form):
    """Offers each judge's production and latest versions, so that a draft can be run beside production."""

    versions = forms.ModelMultipleChoiceField(
        Version.objects.none(), error_messages={"required": "Choose at least one evaluator."}
    )

    def __init__(self, project: Project, data: Any) -> None:
        super().__init__(data)
        latest = project.judges.order_by().annotate(last=Max("versions")).values("last")
        offered = Version.objects.filter(Q(pk__in=latest) | Q(pk__in=project.judges.values("production")))
        self.offered = offered.select_related("judge", "implementation").order_by("judge__name", "pk")
        self.fields["versions"].queryset = self.offered  # type: ignore[attr-defined]
