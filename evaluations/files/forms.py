from typing import Any

from django import forms
from django.utils import timezone

from evaluations.browse.forms import ListForm
from evaluations.files import uploads
from evaluations.files.columns import PARTS
from evaluations.files.exporting import FORMATS
from evaluations.files.sources import Options
from judgeweb.accounts.models import Project

PART_NAMES = {part: part.capitalize() for part in PARTS} | {"label": "A person's label"}


class UploadForm(forms.Form):
    file = forms.FileField(help_text=f"Up to {uploads.MAX_BYTES >> 30} GB, gzipped or not. You see a preview first.")


class OptionsForm(forms.Form):
    target = forms.ChoiceField(
        label="Import as", choices=[("spans", "Spans"), ("dataset", "Dataset")], widget=forms.RadioSelect
    )
    dataset = forms.CharField(
        label="Dataset name", max_length=200, required=False, help_text="A new one, or one to add to."
    )
    judge = forms.ChoiceField(label="The labels are for", required=False)
    date_order = forms.ChoiceField(
        choices=[("", "As the dates show"), ("dmy", "Day first"), ("mdy", "Month first")], required=False
    )
    zone = forms.CharField(label="Time zone", max_length=100, required=False, help_text="For times that name none.")
    sheet = forms.CharField(max_length=100, required=False)
    encoding = forms.CharField(max_length=40, required=False)

    def __init__(self, project: Project, columns: list[str], options: Options, mapping: dict[str, str]) -> None:
        """Shows `options`. They are read from a request by `options_from`, since the columns depend on them."""
        target = "dataset" if options.dataset else "spans"
        initial = {name: getattr(options, name) for name in self.base_fields if name != "target"}
        super().__init__(initial=initial | mapping | {"target": target})
        for part, label in PART_NAMES.items():
            choices = [("", "None"), *((column, f"{column:.60}") for column in columns)]
            self.fields[part] = forms.ChoiceField(label=label, choices=choices, required=False)
        judges = [(name, name) for name in project.judges.values_list("name", flat=True)]
        self.fields["judge"].choices = [("", "No evaluator: keep as an attribute"), *judges]  # type: ignore[attr-defined]

    def parts(self) -> list[forms.BoundField]:
        return [self[part] for part in PARTS]


def options_from(data: dict[str, Any], default_dataset: str) -> Options:
    def text(name: str) -> str:
        return data.get(name, "").strip().replace("\0", "")

    # Another sheet or encoding has other columns, so the mapping starts afresh.
    same_columns = text("read_as") == f"{text('sheet')}/{text('encoding')}"
    columns = {part: data[part] for part in PARTS if part in data and same_columns}
    as_dataset = text("target") == "dataset"
    return Options(
        columns=columns,
        dataset=(text("dataset") or default_dataset)[:200] if as_dataset else "",
        judge="" if as_dataset or not columns.get("label") else text("judge"),
        date_order=text("date_order") if text("date_order") in ("dmy", "mdy") else "",
        zone=text("zone") or timezone.get_current_timezone_name(),
        sheet=text("sheet"),
        encoding=text("encoding"),
    )


class ExportForm(ListForm):
    format = forms.ChoiceField(choices=[(name, name) for name in FORMATS], required=False)
