from django import forms

from evaluations.retention.services import MAX_DAYS


class RetentionForm(forms.Form):
    days = forms.IntegerField(
        label="Days to keep a trace",
        help_text="Counted from when its last span arrived here. Leave it empty to keep everything.",
        required=False,
        min_value=1,
        max_value=MAX_DAYS,
    )


class DeleteProjectForm(forms.Form):
    confirmation = forms.CharField(label="Type the project’s name to confirm")
