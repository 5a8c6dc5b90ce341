"""Aims generated requests at things that exist, and takes out whatever would make the server call out."""

import json
import os
from itertools import cycle

import schemathesis

IDS = {name: cycle(values) for name, values in json.loads(os.environ["IDS"]).items()}
OUTBOUND = {"url", "webhook_url", "base_url", "email_address", "requirements", "requirementsPath", "requirements_path"}


def without_outbound(value):
    if isinstance(value, dict):
        return {key: without_outbound(item) for key, item in value.items() if key not in OUTBOUND}
    return [without_outbound(item) for item in value] if isinstance(value, list) else value


@schemathesis.hook
def before_call(context, case, kwargs):
    case.body = without_outbound(case.body)
    for name in case.path_parameters or ():
        # What the other requests need must not be deleted.
        if name == "project" or (name in IDS and case.method != "DELETE"):
            case.path_parameters[name] = next(IDS[name])
    if isinstance(case.body, dict):
        for name in case.body.keys() & {"judge_id", "project_name"}:
            case.body[name] = next(IDS[name])
