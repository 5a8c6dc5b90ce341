from django.contrib.sessions.models import Session
from django.db.models.functions import Now

from judgeweb.accounts.models import Invitation
from judgeweb.work import every


@every(3600)
def forget_expired_sign_ins_and_invitations() -> None:
    Session.objects.filter(expire_date__lt=Now()).delete()
    Invitation.objects.filter(expires_at__lt=Now()).delete()
