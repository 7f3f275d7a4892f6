import ast
import subprocess
import sys
from pathlib import Path

import crmt

LAYERS = [
    *("errors", "document", "ids", "settings", "sets", "executor", "jit", "storage", "text"),
    *("formats", "ontology", "corpora", "scoring", "components", "baselines", "stages", "recipes"),
    *("model", "pipeline", "training", "study", "bulk", "distributed", "integrations", "cli"),
]
ROOT = Path(crmt.__file__).parent


def imports():
    """Each (layer, module that it imports), also from inside functions."""
    for path in ROOT.rglob("*.py"):
        layer = path.relative_to(ROOT).parts[0].removesuffix(".py")
        if layer.startswith("__"):
            continue
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((layer, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield layer, node.module


def test_a_package_imports_only_those_before_it():
    own = {(layer, module.split(".")[1]) for layer, module in imports() if module[:5] == "crmt."}
    assert len(own) > len(LAYERS)
    assert [pair for pair in own if LAYERS.index(pair[1]) > LAYERS.index(pair[0])] == []


def test_only_distributed_imports_ray():
    assert {layer for layer, module in imports() if module.split(".")[0] == "ray"} == {
        "distributed"
    }


def test_annotating_loads_neither_ray_nor_a_training_library():
    script = "import sys, crmt; crmt.load().annotate('neurons'); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "numba" in loaded
    assert loaded.isdisjoint({"ray", "torch", "lightgbm", "sklearn", "pycrfsuite", "duckdb"})
