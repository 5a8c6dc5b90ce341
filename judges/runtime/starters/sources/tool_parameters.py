import json

# Each tool's parameters. Calls to other tools are skipped.
TOOLS = {
    "lookup_order": {"required": {"order_id"}, "optional": {"include_items"}},
    "issue_refund": {"required": {"order_id", "amount"}, "optional": {"reason"}},
}


class Evaluator:
    def evaluate(self, span) -> EvaluationResult:
        calls = [(tool, arguments) for tool, arguments in tool_calls(span) if tool in TOOLS]
        if not calls:
            raise Skip("The span calls none of the listed tools.")

        problems = [problem for call in calls for problem in problems_with(*call)]
        if problems:
            return EvaluationResult(label="incorrect", score=0, explanation=" ".join(problems))
        return EvaluationResult(label="correct", score=1)


def tool_calls(span):
    """The call that a tool span records, or those that a model asked for."""
    if span.kind == "TOOL":
        yield span.tool_name, span.text("input")
    for key, tool in span.attributes.items():
        if key.startswith("llm.output_messages.") and key.endswith(".function.name"):
            yield tool, span.attributes.get(key.removesuffix("name") + "arguments", "{}")


def problems_with(tool, arguments):
    try:
        given = set(json.loads(arguments).keys())
    except (ValueError, AttributeError):
        return [f"The arguments of {tool} are not a JSON object."]
    required, optional = TOOLS[tool]["required"], TOOLS[tool]["optional"]
    missing = [f"{tool} needs {name}." for name in sorted(required - given)]
    unknown = [f"{tool} does not take {name}." for name in sorted(given - required - optional)]
    return missing + unknown
