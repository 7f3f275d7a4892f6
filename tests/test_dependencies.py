"""What the source imports, against what pyproject.toml declares."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.ray_cluster import REPOSITORY

PROJECT = tomllib.loads((REPOSITORY / "pyproject.toml").read_text(encoding="utf-8"))["project"]
# The benchmark installs its peers by itself, and `compression` comes with Python from 3.14.
NOT_DECLARED = {"crmt", "tests", "oger", "ahocorasick_rs", "compression", *sys.stdlib_module_names}


def imports(*folders):
    """Each (file, dotted name that it imports), also from inside functions."""
    for path in (path for folder in folders for path in (REPOSITORY / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((path, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((path, f"{node.module}.{alias.name}") for alias in node.names)


@pytest.mark.parametrize(
    ("folders", "left_out"), [(("crmt", "jobs", "cluster"), "dev"), (("benchmarks", "tests"), None)]
)
def test_every_imported_package_is_declared(folders, left_out):
    extras = [lines for name, lines in PROJECT["optional-dependencies"].items() if name != left_out]
    lines = [line for each in (PROJECT["dependencies"], *extras) for line in each]
    declared = {canonicalize_name(Requirement(line).name) for line in lines}
    scripts = {path.stem for path in (REPOSITORY / "benchmarks").glob("*.py")}
    modules = {name.partition(".")[0] for _, name in imports(*folders)} - NOT_DECLARED - scripts
    assert "pyarrow" in modules
    providers = packages_distributions()
    assert modules == {
        module
        for module in modules
        if declared & set(map(canonicalize_name, providers.get(module, [module])))
    }


def test_one_module_uses_rays_private_api_and_none_uses_mock():
    found = list(imports("crmt", "jobs", "cluster", "benchmarks"))
    private = {path.name for path, name in found if name.startswith("ray.") and "._" in name}
    assert private == {"internals.py"}
    assert [path for path, name in found if name.startswith("unittest")] == []
