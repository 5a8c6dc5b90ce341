"""People, projects, and what each may do in them."""

import secrets
from hashlib import sha256
from typing import ClassVar

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.db.models.functions import Lower, Now


class Role(models.TextChoices):
    VIEWER = "viewer"
    DEVELOPER = "developer"
    ADMIN = "admin"
    INGEST = "ingest"


def new_token(prefix: str = "") -> str:
    return prefix + secrets.token_urlsafe(32)


def digest(token: str) -> str:
    """Tokens are long and random, so a fast hash protects them."""
    return sha256(token.encode()).hexdigest()


class UserManager(BaseUserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(email__iexact=username)


class User(AbstractBaseUser):
    email = models.EmailField(unique=True)
    name = models.CharField(max_length=100, blank=True)
    is_operator = models.BooleanField(default=False, help_text="Runs this server, and is an admin of every project.")

    objects: ClassVar[UserManager] = UserManager()

    USERNAME_FIELD = EMAIL_FIELD = "email"

    class Meta:
        constraints = [models.UniqueConstraint(Lower("email"), name="user_email_any_case")]

    def __str__(self) -> str:
        return self.name or self.email

    def projects(self) -> models.QuerySet["Project"]:
        return Project.objects.all() if self.is_operator else Project.objects.filter(memberships__user=self)


class ProjectManager(models.Manager["Project"]):
    def get_queryset(self) -> models.QuerySet["Project"]:
        return super().get_queryset().filter(deleted=False)


class Project(models.Model):
    id = models.AutoField(primary_key=True)
    name = models.CharField(max_length=100, unique=True)
    slug = models.SlugField(max_length=120, unique=True, help_text="Its id in addresses and in the API.")
    retention_days = models.PositiveIntegerField(null=True, blank=True)
    deleted = models.BooleanField(db_default=False, help_text="It stays, unseen, until it is emptied.")
    created_at = models.DateTimeField(db_default=Now())

    objects: ClassVar[ProjectManager] = ProjectManager()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return f"/p/{self.slug}/"


class Membership(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    role = models.TextField(choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "project"], name="one_role_per_project")]


class Invitation(models.Model):
    """A one-time link. The one with no project makes the first operator."""

    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="invitations")
    role = models.TextField(choices=Role)
    digest = models.TextField(unique=True)
    invited_by = models.TextField(blank=True)
    expires_at = models.DateTimeField()


class ApiKey(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="keys")
    name = models.CharField(max_length=100)
    role = models.TextField(choices=Role)
    digest = models.TextField(unique=True)
    hint = models.TextField(help_text="The key's last characters, to tell keys apart.")
    created_at = models.DateTimeField(db_default=Now())
    revoked_at = models.DateTimeField(null=True)


class AuditEntry(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="audit")
    actor = models.TextField()
    action = models.TextField(help_text="A dotted name, such as judge.promote.")
    summary = models.TextField()
    created_at = models.DateTimeField(db_default=Now())
