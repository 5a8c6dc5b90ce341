"""A filter's tree, compiled to the ORM."""

import re
from functools import cached_property, reduce
from operator import and_, or_
from typing import Any

from django.db.models import (
    BooleanField,
    DecimalField,
    Exists,
    F,
    Func,
    OuterRef,
    Q,
    QuerySet,
    TextField,
    Value,
    lookups,
)
from django.db.models.functions import Coalesce, Replace

from evaluations.scoring.fetching import fetch
from evaluations.scoring.models import Result, Status, Tally
from evaluations.traces.models import Trace
from judges.filters.syntax import VERDICT_PREFIXES, Attribute, Column, FilterError, Group, Node, Not, Test, Verdict
from judges.models import Judge
from judgeweb.accounts.models import Project
from judgeweb.sql import Has, place_in

SUPPLIED_ATTRIBUTES = {"input.value": "input", "output.value": "output"}
"""Attributes that a span has whatever its dialect, and the columns that they come from."""

FEW = 5_000

_MAX_KEY_PARTS = 12
_ORDERINGS = {
    "<": lookups.LessThan,
    "<=": lookups.LessThanOrEqual,
    ">": lookups.GreaterThan,
    ">=": lookups.GreaterThanOrEqual,
}
_SPELLING = {"kind": str.upper, "trace_id": str.lower, "span_id": str.lower, "parent_id": str.lower}
_OWN_COLUMNS = {"trace": {"trace_id", "tags", "start_time"}, "session": {"session_id", "start_time"}}
_UNIT_ID = {
    "span": {"span": "pk", "trace": "in_trace", "session": "in_trace__in_session"},
    "trace": {"trace": "pk", "session": "in_session"},
    "session": {"session": "pk"},
}


def is_about(node: Node, scope: str) -> bool:
    """Whether a unit of this scope can answer by itself, without its spans."""
    match node:
        case Group():
            return all(is_about(child, scope) for child in node.nodes)
        case Not():
            return is_about(node.node, scope)
        case Test(field=Verdict(scope=judged)):
            return judged in _UNIT_ID[scope]
    return scope == "span" or (isinstance(node.field, Column) and node.field.name in _OWN_COLUMNS[scope])


class Compiler:
    def __init__(self, project: Project, exists: type[Exists] = Has) -> None:
        self.project, self.exists = project, exists

    def compile(self, node: Node, scope: str) -> Q:
        match node:
            case Group():
                return reduce(or_ if node.any else and_, (self.compile(child, scope) for child in node.nodes))
            case Not():
                # A missing value matches no comparison, so it does match the NOT of one.
                inner = self.compile(node.node, scope)
                return Q(Func(inner, template="(%(expressions)s) IS NOT TRUE", output_field=BooleanField()))
        match node.field:
            case Verdict(scope=judged):
                found = self.exists(self._results(node, node.field).filter(unit_id=OuterRef(_UNIT_ID[scope][judged])))
                return Q(~found if node.operator == "exists" and node.negated else found)
            case Attribute(key):
                return _attribute(node, key)
            case Column(name):
                return self._column(node, name, scope)

    def shortlist(self, node: Node, scope: str) -> Q | None:
        """The few units that can match, where the spans need not be read: by a trace's id, or by a rare verdict."""
        if not isinstance(node, Test) or not is_about(node, scope):
            return None
        if node.field == Column("trace_id") and _is_lookup(node):
            return Q()
        if not isinstance(verdict := node.field, Verdict) or (node.operator == "exists" and node.negated):
            return None
        results = self._results(node, verdict)
        if verdict.part == "passed" and _is_lookup(node):
            tallies = Tally.objects.filter(version__judge=self._judges[verdict.judge], passed__in=node.values)
            results = results.filter(label__in=list(tallies.values_list("label", flat=True).distinct()))
        ids = {pk for (pk,) in fetch(results.values_list("unit_id")[: FEW + 1])}
        return Q(**{f"{_UNIT_ID[scope][verdict.scope]}__any": ids}) if len(ids) <= FEW else None

    def _column(self, test: Test, name: str, scope: str) -> Q:
        if scope == "span" and name in ("trace_id", "tags"):
            # The traces' table has the index.
            traces = Trace.objects.filter(self._column(test, name, "trace"), project=self.project)
            if name == "trace_id" and _is_lookup(test):
                return Q(in_trace__in=traces.values("pk"))
            return Q(self.exists(traces.filter(pk=OuterRef("in_trace"))))
        if name == "tags":
            return _tags(test)
        spell = str.upper if name == "status" else _SPELLING.get(name)
        return _compare(F(name), test, [spell(value) for value in test.values] if spell else test.values)

    def _results(self, test: Test, verdict: Verdict) -> QuerySet[Result]:
        """The shown results that pass the test. For IS NULL, those that fail it."""
        judge = self._judges.get(verdict.judge)
        if judge is None:
            raise FilterError(f"There is no evaluator “{verdict.judge}”", test.column)
        versions = _version_ids(judge, verdict, test.column)
        results = Result.objects.filter(version__in=versions)
        if len(versions) > 1:
            newer = Result.objects.filter(version__in=versions, unit_id=OuterRef("unit_id"))
            outranks = lookups.LessThan(place_in(versions, F("version")), place_in(versions, OuterRef("version")))
            results = results.filter(~self.exists(newer.filter(outranks)))
        if verdict.part == "label":
            results = results.filter(label__gt="")
        elif verdict.part == "explanation":
            results = results.filter(status=Status.SCORED)
        if test.operator == "exists":
            return results.filter(**{f"{verdict.part}__isnull": False})
        values = test.values
        if verdict.part == "label" and test.operator == "=":
            declared = {label.name.casefold(): label.name for label in judge.labels.all()}
            values = (*values, *{declared.get(value.casefold(), value) for value in values} - set(values))
        elif verdict.part == "status":
            values = tuple(value.lower() for value in values)
            if test.operator == "=" and (Status.SCORED in values) == test.negated:
                # Says nothing new, but the index is on the label.
                results = results.filter(label="")
        return results.filter(_compare(F(verdict.part), test, values))

    @cached_property
    def _judges(self) -> dict[str, Judge]:
        return {judge.name: judge for judge in self.project.judges.all()}


def _is_lookup(test: Test) -> bool:
    return test.operator == "=" and not test.negated


def _version_ids(judge: Judge, verdict: Verdict, column: int) -> list[int]:
    """The versions whose result counts, best first."""
    versions = list(judge.versions.values_list("pk", "major", "minor", "scope"))
    if verdict.version:
        versions = [version for version in versions if f"{version[1]}.{version[2]}" == verdict.version]
        if not versions:
            raise FilterError(f"“{judge}” has no version {verdict.version}", column)
    in_scope = [pk for pk, _, _, scope in versions if scope == verdict.scope]
    if not in_scope:
        scope = versions[-1][3]
        raise FilterError(f"“{judge}” judges {scope}s, so write {VERDICT_PREFIXES[scope]}.", column)
    return in_scope if verdict.version else [pk for pk in judge.lineage if pk in in_scope]


def _attribute(test: Test, key: str) -> Q:
    text = _attribute_text(key)
    number = Func(text, function="as_number", output_field=DecimalField())
    numbers = [value for value in test.values if type(value) in (int, float)]
    words = [value if type(value) is str else str(value).lower() for value in test.values if type(value) in (str, bool)]
    if not (numbers and words):
        return _compare(number, test, numbers) if numbers else _compare(text, test, words)
    if test.negated:
        return _compare(text, test, words) & (_compare(number, test, numbers) | Q(lookups.IsNull(number, True)))
    return _compare(text, test, words) | _compare(number, test, numbers)


def _attribute_text(key: str) -> Any:
    """The value at a flat key, or else at a path inside an attribute that holds JSON, such as `metadata`."""

    def at(flat_key: str) -> Any:
        sent = _joined(F("attributes"), " ->> ", _counted_from_the_end(flat_key))
        return Coalesce(sent, F(SUPPLIED_ATTRIBUTES[flat_key])) if flat_key in SUPPLIED_ATTRIBUTES else sent

    parts = key.split(".")
    inside = [
        Func(at(".".join(parts[:cut])), Value(parts[cut:]), function="json_text_at", output_field=TextField())
        for cut in range(min(len(parts) - 1, _MAX_KEY_PARTS), 0, -1)
    ]
    return Coalesce(at(key), *inside) if inside else at(key)


def _counted_from_the_end(flat_key: str) -> Any:
    """A list can be sent as numbered keys, so `messages.-1.content` may stand for `messages.3.content`."""
    head, *rest = re.split(r"(?<=\.)-([1-9][0-9]{0,8})(?=\.|$)", flat_key, maxsplit=_MAX_KEY_PARTS)
    key: Any = Value(head)
    for back, tail in zip(rest[::2], rest[1::2], strict=True):
        numbered = Func(F("attributes"), key, Value(int(back)), function="key_from_end", output_field=TextField())
        key = _joined(numbered, " || ", Value(tail))
    return key


def _joined(left: Any, operator: str, right: Any) -> Func:
    return Func(left, right, template="(%(expressions)s)", arg_joiner=operator, output_field=TextField())


def _tags(test: Test) -> Q:
    if test.operator not in ("=", "contains", "exists"):
        raise FilterError("Tags take =, !=, IN, CONTAINS and IS NULL", test.column)
    found = Q(tags__len__gt=0) if test.operator == "exists" else Q(tags__overlap=list(test.values))
    return ~found if test.negated else found


def _compare(field: Any, test: Test, values: Any) -> Q:
    """As in SQL, a missing value is neither equal nor unequal to anything."""
    match test.operator:
        case "exists":
            return Q(lookups.IsNull(field, test.negated))
        case "=":
            found: Any = lookups.In(field, [Value(value) for value in values])
        case "contains":
            escaped = values[0].replace("\\", "\\\\").replace("%", r"\%").replace("_", r"\_")
            if "Σ" in escaped.upper():
                # It has two small forms, and ILIKE knows only one.
                field, escaped = Replace(field, Value("ς"), Value("σ")), escaped.replace("ς", "σ")
            found = _infix(field, "ILIKE", f"%{escaped}%")
        case "like":
            found = _infix(field, "LIKE", values[0].replace("\\", "\\\\"))
        case _:
            found = _ORDERINGS[test.operator](field, Value(values[0]))
    return Q(Func(found, template="NOT (%(expressions)s)", output_field=BooleanField()) if test.negated else found)


def _infix(field: Any, operator: str, pattern: str) -> Func:
    joiner = f' COLLATE "default" {operator} '
    return Func(field, Value(pattern), template="(%(expressions)s)", arg_joiner=joiner, output_field=BooleanField())
