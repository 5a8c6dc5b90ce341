"""The routes for judges and their versions."""

from typing import Any
from uuid import UUID

from django.db.models import F, Max, QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from judges.api import drafting, replies, requests
from judges.api.drafting import wire_names
from judges.models import Judge, Label, Version
from judges.services import releases, versions
from judgeweb.accounts.models import Role
from judgeweb.api import ProjectAPI
from judgeweb.errors import NotFound, Refused


class JudgesAPI(ProjectAPI):
    def judge(self, judge_id: UUID) -> Judge:
        return get_object_or_404(self.project.judges, pk=judge_id)

    def latest_ids(self) -> QuerySet:
        return self.project.judges.order_by().annotate(last=Max("versions")).values_list("last", flat=True)

    def each_judges(self, which: str) -> QuerySet[Version]:
        """The latest or the production version of each judge that has one."""
        ids: Any = self.latest_ids() if which == "latest" else self.project.judges.values("production")
        return Version.objects.filter(pk__in=ids).select_related("judge").order_by("judge__name")


class Judges(JudgesAPI):
    roles = {"GET": Role.VIEWER, "POST": Role.DEVELOPER}

    @extend_schema(
        operation_id="list_judges", summary="List judges", parameters=[requests.ListQuery], responses=replies.JudgeList
    )
    def get(self, request: Request) -> Response:
        query, latest = self.parse(requests.ListQuery, request.query_params), set(self.latest_ids())
        found: Any = self.each_judges(query["version"]).annotate(level=F("implementation__config__reasoning_level"))
        items = [
            replies.item(
                each, [*each.judge.labels.all()], self.actor, is_latest=each.pk in latest, reasoning_level=each.level
            )
            for each in found.prefetch_related("judge__labels")
        ]
        if query["summary"]:
            items = [{key: item[key] for key in replies.SUMMARY_KEYS} for item in items]
        return Response({"judges": items})

    @extend_schema(summary="Create a judge", request=requests.CreateJudge, responses=replies.SavedJudge)
    def post(self, request: Request) -> Response:
        """Saves version 0.0: in production if the key is an admin's, and otherwise as a draft."""
        body = self.parse(requests.CreateJudge)["judge"]
        with wire_names("judge", "initialVersion"):
            draft = drafting.first_draft(self.project, body)
            version = versions.create_judge(actor=self.actor, draft=draft, note=body["initialVersion"].get("note", ""))
        return Response(replies.saved(version))


class OneJudge(JudgesAPI):
    roles = {"PATCH": Role.DEVELOPER, "DELETE": Role.DEVELOPER}

    @extend_schema(summary="Update a judge", request=requests.UpdateJudge, responses=replies.SavedJudge)
    def patch(self, request: Request, judge_id: UUID) -> Response:
        """Changes the description, saves one immutable version, or both. Only an admin's key can promote."""
        judge, update = self.judge(judge_id), self.parse(requests.UpdateJudge)["update"]
        reply = {"judge_id": judge.pk, "judge_version_id": None, "implementation_id": None}
        for key, make_draft in (("newVersion", drafting.snapshot), ("newVersionFromSource", drafting.copy)):
            if body := update.get(key):
                with wire_names(f"update.{key}"):
                    version = versions.save_version(
                        actor=self.actor,
                        draft=make_draft(judge, body),
                        number=body["targetVersion"],
                        note=body["note"],
                        promote=body["promoteToProduction"],
                    )
                reply = replies.saved(version)
        # Last, so that a refused version leaves the description alone.
        if "judgeDescription" in update:
            versions.describe_judge(actor=self.actor, judge=judge, description=update["judgeDescription"] or "")
        return Response(reply)

    @extend_schema(summary="Delete a judge", responses={200: replies.DeletedJudge})
    def delete(self, request: Request, judge_id: UUID) -> Response:
        """Its versions, labels and results go with it. One that is in production needs an admin's key."""
        versions.delete_judge(actor=self.actor, judge=self.judge(judge_id))
        return Response({"deleted_count": 1})


class Lookup(JudgesAPI):
    roles = {"POST": Role.VIEWER}

    @extend_schema(summary="Get one version of a judge", request=requests.Lookup, responses=replies.FoundJudge)
    def post(self, request: Request, judge_id: UUID) -> Response:
        judge, body = self.judge(judge_id), self.parse(requests.Lookup)
        which = body["version"]
        version = (
            judge.latest() if which == "latest" else judge.production if which == "production" else judge.version(which)
        )
        if version is None:
            raise NotFound(f"“{judge}” has no version in production.")
        detail = replies.detail(version, self.actor, with_code_url=body["include_code_url"])
        return Response({"judge": detail, "optimistic_eval_eligibility": replies.NEVER_OPTIMISTIC})


class Versions(JudgesAPI):
    roles = {"GET": Role.VIEWER}

    @extend_schema(summary="List a judge's versions", responses=replies.VersionList)
    def get(self, request: Request, judge_id: UUID) -> Response:
        """In the order in which they were saved."""
        found: list[Any] = [*self.judge(judge_id).versions.order_by("pk")]
        for version in found:
            version.is_latest = version is found[-1]
        return Response(replies.VersionList({"versions": found}).data)


class Promote(JudgesAPI):
    roles = {"POST": Role.ADMIN}

    @extend_schema(summary="Put a version in production", request=requests.Promote, responses=replies.Production)
    def post(self, request: Request, judge_id: UUID) -> Response:
        judge, body = self.judge(judge_id), self.parse(requests.Promote)
        version = judge.version(body["version"])
        releases.promote(actor=self.actor, version=version, reason=body.get("reason") or "", override=body["override"])
        return Response({"production": version.number._asdict()})


class Rollback(JudgesAPI):
    roles = {"POST": Role.ADMIN}

    @extend_schema(summary="Roll production back", request=requests.Rollback, responses=replies.Production)
    def post(self, request: Request, judge_id: UUID) -> Response:
        """Returns to the version that was in production before this one. Again goes one further back."""
        judge, reason = self.judge(judge_id), self.parse(requests.Rollback).get("reason") or ""
        move = releases.rollback(actor=self.actor, judge=judge, reason=reason)
        return Response({"production": move.after.number._asdict()})


class AllActionGroups(JudgesAPI):
    roles = {"GET": Role.VIEWER}

    @extend_schema(
        summary="List every judge's action groups",
        parameters=[requests.ActionGroupsQuery],
        responses=replies.ActionGroupList,
    )
    def get(self, request: Request) -> Response:
        groups = [
            {
                "judge_id": version.judge_id,
                "judge_name": version.judge.name,
                "judge_major_version": version.major,
                "judge_minor_version": version.minor,
                "action_group": group,
            }
            for version in self.each_judges(self.parse(requests.ActionGroupsQuery, request.query_params)["version"])
            for group in replies.action_groups(version, self.actor)
        ]
        return Response({"action_groups": groups})


class ActionGroups(JudgesAPI):
    roles = {"POST": Role.DEVELOPER}
    _FIELDS = {"targetVersion": "target_version", "actionConfig": "action_groups"}

    @extend_schema(
        summary="Save a version with other action groups",
        request=requests.SaveActionGroups,
        responses=replies.SavedJudge,
    )
    def post(self, request: Request, judge_id: UUID) -> Response:
        judge, body = self.judge(judge_id), self.parse(requests.SaveActionGroups)
        source = drafting.source_version(judge, body["source_version"], "source_version")
        draft = drafting.changed(source, {"actionConfig": body}, {})
        try:
            version = versions.save_version(
                actor=self.actor, draft=draft, number=body["target_version"], promote=body["promote_to_production"]
            )
        except Refused as error:
            error.field = self._FIELDS.get(error.field, error.field)
            raise
        return Response(replies.saved(version))


class Behavior(ProjectAPI):
    roles = {"PATCH": Role.DEVELOPER}

    @extend_schema(summary="Describe a label", request=requests.DescribeBehavior, responses=replies.DescribedBehavior)
    def patch(self, request: Request, behavior_id: UUID) -> Response:
        label = get_object_or_404(Label, judge__project=self.project, pk=behavior_id)
        if "description" in (body := self.parse(requests.DescribeBehavior)):
            versions.describe_label(actor=self.actor, label=label, description=body["description"] or "")
        return Response(replies.DescribedBehavior({"behavior": label}).data)
