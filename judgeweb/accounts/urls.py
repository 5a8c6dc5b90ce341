from django.contrib.auth.views import LogoutView
from django.urls import include, path

from judgeweb.accounts.views import keys, members, projects, signing_in

app_name = "accounts"

_settings = [
    path("", projects.general, name="settings"),
    path("audit/", projects.audit_log, name="audit"),
    path("keys/", keys.api_keys, name="keys"),
    path("keys/<int:key_id>/revoke/", keys.revoke_key, name="revoke_key"),
    path("members/", members.members, name="members"),
    path("members/<int:membership_id>/role/", members.change_role, name="change_role"),
    path("members/<int:membership_id>/remove/", members.remove_member, name="remove_member"),
    path("members/<int:membership_id>/password-link/", members.password_link, name="password_link"),
    path("invitations/<int:invitation_id>/withdraw/", members.withdraw_invitation, name="withdraw_invitation"),
]

urlpatterns = [
    path("", projects.start, name="start"),
    path("sign-in/", signing_in.SignIn.as_view(), name="sign_in"),
    path("sign-out/", LogoutView.as_view(next_page="accounts:sign_in"), name="sign_out"),
    path("join/<slug:token>/", signing_in.join, name="join"),
    path("password/", signing_in.ChangePassword.as_view(), name="change_password"),
    path("password/forgot/", signing_in.forgot_password, name="forgot_password"),
    path("password/<slug:uidb64>/<slug:token>/", signing_in.SetPassword.as_view(), name="set_password"),
    path("projects/new/", projects.new_project, name="new_project"),
    path("p/<slug:project>/settings/", include(_settings)),
]
