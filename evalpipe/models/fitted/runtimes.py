"""Models that another library runs: ONNX Runtime, or MLflow."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from evalpipe.errors import InputError, KeyPath
from evalpipe.models.anatomy.inputs import NUMBER, UNKNOWN, InputType
from evalpipe.models.fitted.functions import Function
from evalpipe.models.library import guarded, import_optional

_BATCH_SIZE = 10_000
_NUMPY_NAMES = {"float": "float32", "double": "float64", "string": "object"}


def read_onnx(path: Path, at: KeyPath) -> Function:
    """An ONNX graph. It takes a column for each named input, or the features in their order."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    runtime = import_optional(
        "onnxruntime", f"{path.name} needs ONNX Runtime", "'evalpipe[onnx]'", at
    )
    runtime.disable_telemetry_events()
    graph = runtime.InferenceSession(str(path), providers=["CPUExecutionProvider"])
    inputs = graph.get_inputs()
    widths = [(each.shape[1:] or [1])[0] for each in inputs]
    if not all(isinstance(width, int) for width in widths) or any(x.shape[2:] for x in inputs):
        raise InputError(
            f"{path.name} does not take a fixed number of columns for each row. Prepare its input "
            "and run it in a function of your own, and name that under `function`.",
            at,
        )
    elements = [each.type.removeprefix("tensor(").removesuffix(")") for each in inputs]

    def run(rows: Any) -> Any:
        frame, feed = pd.DataFrame(rows), {}
        for each, element, width, end in zip(
            inputs, elements, widths, np.cumsum(widths), strict=True
        ):
            block = frame.iloc[:, end - width : end].astype(_NUMPY_NAMES.get(element, element))
            feed[each.name] = block.to_numpy().reshape(
                len(frame), *([width] if each.shape[1:] else [])
            )
        return _onnx_answers(graph.run(None, feed))

    fixed_rows = (inputs[0].shape or [None])[0]
    return Function(
        run,
        "ONNX model",
        fixed_rows if isinstance(fixed_rows, int) else _BATCH_SIZE,
        [each.name for each in inputs] if set(widths) == {1} else [],
        [
            InputType("text") if element == "string" else NUMBER
            for element, width in zip(elements, widths, strict=True)
            for _ in range(width)
        ],
        ["onnxruntime"],
    )


def _onnx_answers(outputs: list[Any]) -> Any:
    """Its scores or its labels. With both, the labels are kept to check the scores against."""
    scores = [x for x in outputs if isinstance(x, list) or x.dtype.kind == "f"]
    labels = [x for x in outputs if not any(x is each for each in scores) and x.size == len(x)]
    if len(scores or outputs) > 1:
        raise ValueError("it has several outputs that could be its answer")
    if scores and labels and len(labels[0]) == len(scores[0]):
        pairs = zip(labels[0].ravel(), scores[0], strict=True)
        return [{"label": label, "scores": each} for label, each in pairs]
    return (scores or outputs)[0]


def read_pyfunc(folder: Path, at: KeyPath) -> Function:
    """An MLflow model of any flavour, through its `predict`. Its signature names its columns."""
    model = _mlflow("mlflow.pyfunc", at).load_model(str(folder))
    schema = model.metadata.get_input_schema()
    names = schema.input_names() if schema and schema.has_input_names() else []
    is_array = schema and schema.is_tensor_spec() and not names

    def run(rows: Any) -> Any:
        return model.predict(np.asarray(rows, schema.numpy_types()[0]) if is_array else rows)

    return Function(
        run, "MLflow model", names=names, types=[UNKNOWN] * len(names), libraries=["mlflow"]
    )


def download(uri: str, folder: str, at: KeyPath) -> Path:
    """Fetch a model from the registry that MLflow's environment variables name."""
    with guarded(f"Fetching {uri}", "Check the URI, and MLFLOW_TRACKING_URI.", at):
        return Path(_mlflow("mlflow.artifacts", at).download_artifacts(uri, dst_path=folder))


def with_model_id(uri: str, folder: Path) -> str:
    """The URI with the id of the model that was fetched, which an alias does not tell."""
    record = yaml.safe_load((folder / "MLmodel").read_bytes())
    found = record.get("model_id") or record.get("model_uuid")
    return f"{uri} ({found})" if found else uri


def _mlflow(module: str, at: KeyPath) -> Any:
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    return import_optional(module, "This model needs MLflow", "'evalpipe[mlflow]'", at)
