"""The rules of docs/architecture.md that import-linter cannot check."""

import ast
import re
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

from evalpipe.metrics import Catalogue

PACKAGE = Path(__file__).parent.parent / "evalpipe"
SOURCES = {path.relative_to(PACKAGE): path.read_text() for path in PACKAGE.rglob("*.py")}
TREES = {path: ast.parse(text) for path, text in SOURCES.items()}


def test_only_tasks_ask_whether_there_is_a_positive_class():
    asking = [path for path, text in SOURCES.items() if re.search(r"positive is (not )?None", text)]
    assert {path.parts[0] for path in asking} == {"tasks"}


def test_only_metrics_and_tasks_list_metric_ids():
    ids = set(Catalogue())
    listing = {
        path.parts[0]
        for path, tree in TREES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Tuple | ast.List | ast.Set)
        if sum(isinstance(item, ast.Constant) and item.value in ids for item in node.elts) > 1
    }
    assert listing == {"metrics", "tasks"}


def test_no_two_classes_share_a_name():
    names = Counter(
        node.name for tree in TREES.values() for node in tree.body if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1] == []


def test_a_folder_fits_on_a_glance():
    sizes = Counter(path.parent for path in SOURCES if path.name != "__init__.py")
    assert max(sizes.values()) <= 16


def test_no_modules_import_each_other_even_lazily():
    modules = {
        ".".join(["evalpipe", *path.with_suffix("").parts]).removesuffix(".__init__"): tree
        for path, tree in TREES.items()
    }
    imports = {
        module: {
            name if (name := f"{node.module}.{alias.name}") in modules else node.module
            for node in ast.walk(tree)
            if isinstance(node, ast.ImportFrom)
            for alias in node.names
        }
        for module, tree in modules.items()
    }
    assert set(modules) <= set(TopologicalSorter(imports).static_order())
