import re

# Where a dataset or an imported table has its reference. For your own spans, name any attribute.
REFERENCE = "attributes.expected_output"

# Chinese, Japanese and Thai have no spaces, so each character counts. \w lacks India's vowel signs.
UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
WORD = re.compile(rf"[{UNSPACED}]|(?:[^\W{UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+")


class Evaluator:
    def evaluate(self, span) -> EvaluationResult:
        output, reference = words(span.text("output")), words(span.text(REFERENCE))
        shared = longest_common_subsequence(output, reference)

        return EvaluationResult(
            score=2 * shared / (len(output) + len(reference)) if shared else 0,
            explanation=f"{shared} of the reference's {len(reference)} words appear in order.",
        )


def words(text):
    return WORD.findall(text.casefold())


def longest_common_subsequence(first, second):
    above = [0] * (len(second) + 1)
    for word in first:
        row = [0]
        for at, other in enumerate(second):
            row.append(above[at] + 1 if word == other else max(above[at + 1], row[at]))
        above = row
    return above[-1]
