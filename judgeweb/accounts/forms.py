from typing import Any

from django import forms
from django.contrib.auth import password_validation
from django.contrib.auth.forms import AuthenticationForm

from judgeweb.accounts.models import Role, User
from judgeweb.accounts.services.people import MEMBER_ROLES
from judgeweb.names import MAX_NAME

PASSWORD_HELP = "At least 10 characters, and not a common password."


class SignInForm(AuthenticationForm):
    error_messages = {**AuthenticationForm.error_messages, "invalid_login": "That email and password do not match."}
    username = forms.EmailField(
        label="Email", widget=forms.EmailInput(attrs={"autofocus": True, "autocomplete": "username"})
    )

    def clean(self) -> dict[str, Any]:
        if self.cleaned_data.get("username"):
            # If the form is shown again, it is the password that needs typing.
            self.fields["username"].widget.attrs["autofocus"] = False
            self.fields["password"].widget.attrs["autofocus"] = True
        return super().clean()


class NewAccountForm(forms.Form):
    name = forms.CharField(
        label="Your name", max_length=MAX_NAME, widget=forms.TextInput({"autofocus": True, "autocomplete": "name"})
    )
    email = forms.EmailField(max_length=254, widget=forms.EmailInput({"autocomplete": "username"}))
    password = forms.CharField(
        strip=False, help_text=PASSWORD_HELP, widget=forms.PasswordInput({"autocomplete": "new-password"})
    )

    def clean_password(self) -> str:
        password_validation.validate_password(self.cleaned_data["password"])
        return self.cleaned_data["password"]

    def new_user(self) -> User:
        user = User(name=self.cleaned_data["name"], email=self.cleaned_data["email"].lower())
        user.set_password(self.cleaned_data["password"])
        return user


class EmailForm(forms.Form):
    email = forms.EmailField(widget=forms.EmailInput({"autofocus": True, "autocomplete": "username"}))


class ProjectForm(forms.Form):
    name = forms.CharField(max_length=MAX_NAME)


class RoleForm(forms.Form):
    role = forms.ChoiceField(choices=[(role.value, role.label) for role in MEMBER_ROLES], initial=Role.DEVELOPER)


class KeyForm(forms.Form):
    name = forms.CharField(max_length=MAX_NAME, widget=forms.TextInput({"placeholder": "Production exporter"}))
    role = forms.ChoiceField(choices=Role.choices, initial=Role.INGEST)


class ShortPasswordHelp:
    """For Django's password views, whose forms list each validator in HTML."""

    def get_form(self, form_class: Any = None) -> Any:
        form = super().get_form(form_class)  # type: ignore[misc]
        next(iter(form.fields.values())).widget.attrs["autofocus"] = True
        form.fields["new_password1"].help_text = PASSWORD_HELP
        form.fields["new_password2"].label, form.fields["new_password2"].help_text = "New password again", ""
        return form
