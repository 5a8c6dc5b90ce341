import re

import sqlglot
from sqlglot import exp

DIALECT = "postgres"  # or mysql, sqlite, bigquery, snowflake, ...

CODE_BLOCK = re.compile(r"```(\w*)\s(.*?)```", re.DOTALL)
STATEMENT = re.compile(r"\s*(select|with|insert|update|delete|create|alter|drop)\b", re.IGNORECASE)


class Evaluator:
    def evaluate(self, span) -> EvaluationResult:
        output = span.text("output")
        blocks = CODE_BLOCK.findall(output) or [("", output)]
        queries = [code for language, code in blocks if language.lower() == "sql" or STATEMENT.match(code)]
        if not queries:
            raise Skip("The output holds no SQL.")

        for query in queries:
            if problem := problem_with(query):
                return EvaluationResult(label="invalid", score=0, explanation=problem)
        return EvaluationResult(label="valid", score=1)


def problem_with(query):
    try:
        statements = sqlglot.parse(query, read=DIALECT)
    except sqlglot.errors.SqlglotError as error:
        return str(error).splitlines()[0]
    # sqlglot also accepts a lone expression, such as the word "hello".
    if not any(statements) or any(isinstance(each, exp.Condition | exp.Alias) for each in statements):
        return "This is not an SQL statement."
    return None
