"""The pages that come before any project: signing in, joining and passwords."""

from typing import Any

from axes.utils import reset as forget_failures
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login, views
from django.contrib.messages.views import SuccessMessageMixin
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse_lazy
from django.views.decorators.cache import never_cache
from django.views.decorators.debug import sensitive_post_parameters

from judgeweb.accounts.forms import EmailForm, NewAccountForm, ShortPasswordHelp, SignInForm
from judgeweb.accounts.models import User
from judgeweb.accounts.services import passwords, people
from judgeweb.pages import posted, refusals_on

PASSWORD_BACKEND = "django.contrib.auth.backends.ModelBackend"


class SignIn(views.LoginView):
    template_name = "accounts/sign_in.html"
    form_class = SignInForm

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(**context, nobody_yet=not User.objects.exists())


@never_cache
@sensitive_post_parameters("password")
def join(request: HttpRequest, token: str) -> HttpResponseBase:
    invitation = people.find_invitation(token)
    known = request.user if isinstance(request.user, User) else None
    form = NewAccountForm(None if known else posted(request))
    if request.method == "POST" and known:
        people.accept_invitation(invitation=invitation, user=known)
        return redirect(invitation.project or "accounts:start")
    if form.is_valid():
        with refusals_on(form):
            user = form.new_user()
            people.accept_invitation(invitation=invitation, user=user)
            login(request, user, PASSWORD_BACKEND)
            return redirect(invitation.project or "accounts:start")
    return render(request, "accounts/join.html", {"invitation": invitation, "form": form})


def forgot_password(request: HttpRequest) -> HttpResponse:
    form = EmailForm(posted(request))
    sent = settings.EMAIL_CONFIGURED and form.is_valid()
    if sent:
        passwords.email_reset_link(email=form.cleaned_data["email"])
    context = {"form": form, "sent": sent, "can_mail": settings.EMAIL_CONFIGURED}
    return render(request, "accounts/forgot_password.html", context)


class SetPassword(ShortPasswordHelp, views.PasswordResetConfirmView):
    template_name = "accounts/set_password.html"
    success_url = reverse_lazy("accounts:start")
    post_reset_login = True
    post_reset_login_backend = PASSWORD_BACKEND

    def form_valid(self, form: Any) -> HttpResponse:
        forget_failures(username=form.user.email.upper())
        messages.success(self.request, "Your new password is set.")
        return super().form_valid(form)


class ChangePassword(ShortPasswordHelp, SuccessMessageMixin, views.PasswordChangeView):
    template_name = "accounts/change_password.html"
    success_url = reverse_lazy("accounts:start")
    success_message = "Your password is changed, and your other browsers are signed out."
