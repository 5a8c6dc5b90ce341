from django.contrib import messages
from django.db.models import F
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from judgeweb.accounts.access import PageRequest, page
from judgeweb.accounts.forms import KeyForm
from judgeweb.accounts.models import Role
from judgeweb.accounts.services import keys
from judgeweb.pages import posted, refusals_on, server_url


@page(Role.ADMIN)
@never_cache
def api_keys(request: PageRequest) -> HttpResponse:
    form, shown_once = KeyForm(posted(request)), {}
    if form.is_valid():
        with refusals_on(form):
            token = keys.create_key(actor=request.actor, **form.cleaned_data)
            form, shown_once = KeyForm(), {"token": token, "token_role": form.cleaned_data["role"]}
    listed = request.project.keys.order_by(F("revoked_at").desc(nulls_first=True), "-pk")
    context = {"form": form, "keys": listed, "server": server_url(request), **shown_once}
    return render(request, "accounts/keys.html", context)


@page(Role.ADMIN)
@require_POST
def revoke_key(request: PageRequest, key_id: int) -> HttpResponse:
    keys.revoke_key(actor=request.actor, key_id=key_id)
    messages.success(request, "The key is revoked.")
    return redirect("accounts:keys", request.project.slug)
