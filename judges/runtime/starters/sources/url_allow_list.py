import re
from urllib.parse import urlsplit

# Their subdomains are allowed too.
ALLOWED_DOMAINS = ["example.com"]

URL = re.compile(r"https?://[^\s<>\"'`)\]]+", re.IGNORECASE)


class Evaluator:
    def evaluate(self, span) -> EvaluationResult:
        urls = [url.rstrip(".,;:!?*") for url in URL.findall(span.text("output"))]
        outside = [url for url in urls if not is_allowed(url)]

        if outside:
            explanation = "Not on the list: " + ", ".join(outside)
            return EvaluationResult(label="not allowed", score=0, explanation=explanation)
        return EvaluationResult(label="allowed", score=1)


def is_allowed(url):
    try:
        # Browsers read a backslash as a slash.
        host = urlsplit(url.replace("\\", "/")).hostname or ""
    except ValueError:
        return False
    return any(f".{host}".endswith(f".{domain.lower()}") for domain in ALLOWED_DOMAINS)
