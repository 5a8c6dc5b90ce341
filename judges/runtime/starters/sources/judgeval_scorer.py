import re

from judgeval.scorers import JudgevalScorer


class QuestionCoverage(JudgevalScorer):
    def __init__(self, threshold=0.3):
        super().__init__(score_type="Question coverage", threshold=threshold, include_reason=True)

    def score_example(self, example):
        asked, answered = long_words(example.input), long_words(example.actual_output)
        self.score = len(asked & answered) / len(asked) if asked else 1.0
        self.reason = f"The answer uses {len(asked & answered)} of the question's {len(asked)} longer words."
        self.success = self.score >= self.threshold

    async def a_score_example(self, example):
        self.score_example(example)

    def _success_check(self):
        return self.error is None and self.success

    @property
    def __name__(self):
        return "Question coverage"


def long_words(text):
    return set(re.findall(r"\w{5,}", text.lower()))
