"""The rules of docs/architecture.md that import-linter cannot check."""

import ast
import inspect
import re
from collections import Counter
from dataclasses import fields
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from evalpipe.metrics import Catalogue
from evalpipe.tasks import Binary, Multiclass, Multilabel, Ordered, Task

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


def places(is_at_fault, outside=None):
    """`file:line` of each node at fault, outside the named package."""
    return [
        f"{path}:{node.lineno}"
        for path, tree in TREES.items()
        if path.parts[0] != outside
        for node in ast.walk(tree)
        if is_at_fault(node)
    ]


def task_flags():
    """Each public yes-or-no that a kind of task fixes, whatever it is called."""
    flags = set()
    for kind in (Task, *TASK_KINDS):
        per_run = {field.name for field in fields(kind)}
        for name, member in inspect.getmembers(kind):
            getter = getattr(member, "fget", None) or getattr(member, "func", member)
            takes_nothing = callable(getter) and getattr(getter, "__code__", None)
            is_question = takes_nothing and getter.__code__.co_argcount == 1
            answers_yes_or_no = is_question and getter.__annotations__.get("return") is bool
            if (isinstance(member, bool) or answers_yes_or_no) and name not in per_run:
                flags.add(name)
    return {name for name in flags if not name.startswith("_")}


def asks_for_the_kind_of_task(node):
    if isinstance(node, ast.Attribute):
        return node.attr.lstrip("_") in FLAGS and "task" in ast.unparse(node.value).lower()
    if isinstance(node, ast.Call) and ast.unparse(node.func) == "isinstance":
        return any(kind.__name__ in re.findall(r"\w+", ast.unparse(node)) for kind in TASK_KINDS)
    if isinstance(node, ast.Compare):
        text = ast.unparse(node)
        return "task" in text and any(repr(kind.name) in text for kind in TASK_KINDS)
    return False


TASK_KINDS = (Binary, Multiclass, Ordered, Multilabel)
FLAGS = task_flags() | {"exclusive", "takes_cutoffs", "is_ordered", "binary"}


@pytest.mark.parametrize(
    "branch",
    [
        "task.exclusive",
        "view.task._takes_cutoffs",
        "isinstance(task, Binary | Ordered)",
        "data.task == 'binary'",
        "task.name in ('multilabel', 'other')",
    ],
)
def test_a_branch_on_the_kind_of_task_is_seen(branch):
    assert any(map(asks_for_the_kind_of_task, ast.walk(ast.parse(f"if {branch}: pass"))))


def test_a_task_offers_behaviour_and_no_flags():
    assert task_flags() == set()


def test_only_tasks_branch_on_the_kind_of_task():
    assert places(asks_for_the_kind_of_task, outside="tasks") == []
    flag = re.compile(rf"\.({'|'.join(FLAGS)})\b")
    templates = (PACKAGE.parent / "templates").rglob("*.html")
    assert [path.name for path in templates if flag.search(path.read_text())] == []


def test_no_stage_forges_a_config():
    def copies_a_config(node):
        if not (isinstance(node, ast.Attribute) and node.attr == "model_copy"):
            return False
        return re.search(r"config(\.dataset)?$", ast.unparse(node.value))

    assert places(copies_a_config, outside="config") == []


def test_text_is_never_multiplied_by_a_condition():
    def multiplies(node):
        if not (isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult)):
            return False
        text = getattr(node.left, "value", None)
        if isinstance(node.left, ast.JoinedStr) or (isinstance(text, str) and len(text) > 2):
            return True
        is_sequence = isinstance(text, str) or isinstance(node.left, ast.List | ast.Tuple)
        is_test = isinstance(node.right, ast.Compare | ast.BoolOp | ast.UnaryOp)
        return is_sequence and (is_test or ast.unparse(node.right).startswith("bool("))

    assert places(multiplies) == []


def test_every_public_function_says_what_it_does():
    """A method may leave that to the one that it overrides."""
    members = [
        (path, owner, node)
        for path, tree in TREES.items()
        for owner in (tree, *(each for each in tree.body if isinstance(each, ast.ClassDef)))
        for node in owner.body
        if isinstance(node, ast.FunctionDef) and not node.name.startswith("_")
    ]
    described = {node.name for _, _, node in members if ast.get_docstring(node)}
    silent = [
        f"{path}:{node.lineno} {node.name}"
        for path, owner, node in members
        if not ast.get_docstring(node)
        if not (getattr(owner, "bases", None) and node.name in described)
        if "overload" not in map(ast.unparse, node.decorator_list)
    ]
    assert silent == []
