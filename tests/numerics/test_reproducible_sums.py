import ast
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_no_reordered_sum_holds_a_power():
    """Its rounding would depend on the order of compiling: see `jit.reduction`."""
    folders = ("dpbandit", "agents", "environments")
    functions = [
        node
        for folder in folders
        for path in (ROOT / folder).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.FunctionDef)
        and "reduction" in map(ast.unparse, node.decorator_list)
    ]
    assert "norm" in [function.name for function in functions]
    assert not [
        function.name
        for function in functions
        if any(isinstance(node, ast.Pow) for node in ast.walk(function))
    ]
