"""What can be told about code from its source, without running it."""

import ast
import warnings

MAX_SOURCE_BYTES = 200_000

# A doubtful escape in a user's code is no news for our log.
warnings.filterwarnings("ignore", module="<evaluator>")


def parse(source: bytes) -> ast.Module | None:
    """None for code that does not parse, or is too large to parse outside the sandbox."""
    if len(source) > MAX_SOURCE_BYTES:
        return None
    try:
        return ast.parse(source.decode("utf-8-sig"), "<evaluator>")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def text_of(node: ast.AST | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def bound_names(tree: ast.AST) -> list[str]:
    """Every name that the code defines, assigns or takes as an argument, once for each time."""
    names = []
    for node in ast.walk(tree):
        match node:
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
                names.append(name)
            case ast.Name(id=name, ctx=ast.Store()) | ast.Attribute(attr=name, ctx=ast.Store()) | ast.arg(arg=name):
                names.append(name)
    return names
