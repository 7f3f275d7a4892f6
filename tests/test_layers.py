import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import crmt

LAYERS = [
    *("errors", "document", "ids", "settings", "sets", "executor", "jit", "storage", "text"),
    *("formats", "ontology", "corpora", "scoring", "components", "baselines", "stages", "recipes"),
    *("model", "pipeline", "training", "study", "bulk", "distributed", "integrations", "cli"),
]
ROOT = Path(crmt.__file__).parent


def imports():
    """Each (module, module or name that it imports), also from inside functions."""
    for path in ROOT.rglob("*.py"):
        module = ".".join(path.relative_to(ROOT.parent).with_suffix("").parts)
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((module, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((module, f"{node.module}.{alias.name}") for alias in node.names)


def layer(module):
    return module.split(".")[1]


def own_imports():
    """Each pair of crmt's modules of which the first imports the second."""
    pairs = [pair for pair in imports() if not layer(pair[0]).startswith("__")]
    modules = {module for module, _ in pairs}
    named = [(a, b) for a, name in pairs for b in (name, name.rpartition(".")[0])]
    return {(a, b) for a, b in named if b in modules}


def test_a_package_imports_only_those_before_it():
    own = {(layer(a), layer(b)) for a, b in own_imports()}
    assert len(own) > len(LAYERS)
    assert [pair for pair in own if LAYERS.index(pair[1]) > LAYERS.index(pair[0])] == []


def test_only_distributed_imports_ray():
    assert {layer(a) for a, b in imports() if b.split(".")[0] == "ray"} == {"distributed"}


def test_no_modules_import_each_other_in_a_circle():
    graph = TopologicalSorter()
    for a, b in own_imports():
        graph.add(a, b)
    assert len(list(graph.static_order())) > 100


def test_the_papers_systems_are_reached_only_through_the_component_table():
    users = {a for a, b in own_imports() if layer(b) == "baselines" != layer(a)}
    # Two jobs exist only to run the translation linker.
    assert [each for each in users if not each.endswith(("id_experiments", "normalizers"))] == []


def test_every_components_settings_are_read_without_torch():
    script = "import sys, crmt.recipes.recipe; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "crmt.baselines.boguslav.translation.settings" in loaded
    assert "torch" not in loaded


def test_annotating_loads_neither_ray_nor_a_training_library():
    script = "import sys, crmt; crmt.load().annotate('neurons'); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "numba" in loaded
    assert loaded.isdisjoint({"ray", "torch", "lightgbm", "sklearn", "pycrfsuite", "duckdb"})
