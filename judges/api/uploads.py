"""The route behind the SDK's `judgeval scorer upload`."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from judges.api import code, drafting, replies, requests
from judges.models import Judge, JudgeType, Version
from judges.services import versions
from judgeweb.accounts.models import Role
from judgeweb.api import ProjectAPI, check_size, parse_json
from judgeweb.errors import Conflict


class UploadBundle(ProjectAPI):
    roles = {"POST": Role.DEVELOPER}
    parser_classes = [MultiPartParser]

    @extend_schema(summary="Upload a code judge", request=requests.Upload, responses=replies.Uploaded)
    def post(self, request: Request) -> Response:
        """Creates the judge, or saves a new version of the one with this name. A new version is not promoted."""
        check_size(request)
        parts = self.parse(requests.Upload)
        metadata = self.parse(requests.UploadMetadata, parse_json(parts["metadata"], "metadata") or {})
        given = {"class_name": None, **metadata, "bundle": parts["bundle"].read()}
        body: dict[str, Any] = {"scoreType": metadata["response_type"]}
        if metadata.get("categories"):
            # The descriptions are part of the code, so an upload is how they change.
            body["outputs"] = [category | {"rewords": True} for category in metadata["categories"]]
        name = metadata["scorer_name"]
        if judge := self.project.judges.filter(name=name).first():
            version = self._add_version(judge, body, given)
        else:
            draft = drafting.new_draft(self.project, name, JudgeType.CUSTOM, code.changed({}, given), body, "")
            version = versions.create_judge(actor=self.actor, draft=draft)
        state = "It is in production." if version.is_production else "It is a draft until an admin promotes it."
        return Response({"scorer_name": name, "status": "success", "message": f"Saved version {version}. {state}"})

    def _add_version(self, judge: Judge, body: dict[str, Any], given: dict[str, Any]) -> Version:
        if judge.judge_type != JudgeType.CUSTOM or judge.score_type != body["scoreType"]:
            kind = f"{judge.judge_type}, {judge.score_type}"
            raise Conflict(f"“{judge}” exists with other types ({kind}), and types cannot change. Use another name.")
        draft = drafting.changed(judge.latest(), body, given)
        return versions.save_version(actor=self.actor, draft=draft, major=given["bump_major"])
