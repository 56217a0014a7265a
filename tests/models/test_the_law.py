"""A fitted model's predictions are those that its author gets with pandas and a direct call."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector as selector
from sklearn.compose import make_column_transformer as by_column
from sklearn.ensemble import HistGradientBoostingClassifier, StackingClassifier, VotingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
    TargetEncoder,
)
from sklearn.tree import DecisionTreeClassifier

import evalpipe
from evalpipe.errors import InputError
from tests.models.tables import called, catboost, lightgbm, xgboost

ROWS = 240
# The first level of each raises the risk, so a level that is misread changes the predictions.
AWKWARD = {
    "spaces": [" Private", "Private", "State "],
    "case": ["Web", "web", "shop"],
    "marks": ["?", "-", "\\N", "known"],
    "zeros": ["0742", "742", "0815"],
    "flags": ["true", "false"],
    "dates": ["2024-01-01", "2024-02-01", "2024-03-01"],
    "shares": ["5%", "10%", "5.0%"],
    "markers": ["None", "NA", "some", "all"],
    "blanks": [None, "a", "b"],
    "codes": [7, 3, 5],
    "accents": ["Zürich", "Zu\u0308rich", "Genève"],
}


def awkward(kinds=AWKWARD, seed=0):
    random = np.random.default_rng(seed)
    table, risk = {"id": np.arange(ROWS), "amount": random.normal(size=ROWS).round(4)}, 0
    for name in kinds:
        picked = random.integers(len(AWKWARD[name]), size=ROWS)
        table[name] = [AWKWARD[name][at] for at in picked]
        risk += 2 * (picked == 0) - 0.7
    table["y"] = (risk + table["amount"] + random.logistic(size=ROWS) > 0).astype(int)
    return pd.DataFrame(table)


def one_hot(columns):
    encoder = make_pipeline(
        SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore")
    )
    # SimpleImputer takes no booleans.
    steps = [(encoder[name == "flags" :], [name]) for name in columns]
    return make_pipeline(by_column(*steps, (StandardScaler(), ["amount"])), LogisticRegression())


def encoded(encoder, last):
    return lambda columns: make_pipeline(
        by_column((encoder(), columns), ("passthrough", ["amount"])), last()
    )


def by_type(columns):
    steps = by_column(
        (OneHotEncoder(), selector(dtype_exclude="number")),
        (StandardScaler(), selector(dtype_include="number")),
    )
    return make_pipeline(steps, LogisticRegression())


def as_text(frame):
    return frame.map(str)


class Lengths(TransformerMixin, BaseEstimator):
    """An author's own step, which records nothing."""

    def fit(self, frame, y=None):
        return self

    def transform(self, frame):
        return frame.drop(columns=["id", "amount"]).map(lambda value: len(repr(value)))


PIPELINES = {
    "one-hot": one_hot,
    "ordinal": encoded(OrdinalEncoder, lambda: DecisionTreeClassifier(max_depth=6)),
    "target": encoded(TargetEncoder, LogisticRegression),
    "by type": by_type,
    "searched": lambda c: GridSearchCV(one_hot(c), {"logisticregression__C": [1, 9]}, cv=2),
    "calibrated": lambda c: CalibratedClassifierCV(one_hot(c), cv=2),
    "voting": lambda c: VotingClassifier([("a", one_hot(c[:3])), ("b", by_type(c))], voting="soft"),
    "stacking": lambda c: StackingClassifier([("a", one_hot(c))], cv=2),
}
OWN_CODE = {
    "function": lambda c: make_pipeline(FunctionTransformer(as_text), one_hot(c)),
    "class": lambda c: make_pipeline(Lengths(), LogisticRegression(max_iter=500)),
}
BOOSTERS = {
    "lightgbm": lambda c: lightgbm().LGBMClassifier(
        n_estimators=8, min_child_samples=3, min_data_per_group=3, verbose=-1, n_jobs=1
    ),
    "xgboost": lambda c: xgboost().XGBClassifier(n_estimators=8, enable_categorical=True, n_jobs=1),
    "histogram": lambda c: HistGradientBoostingClassifier(max_iter=8, min_samples_leaf=3),
}
AS_TEXT = {"dtype": {name: str for name in AWKWARD if name != "codes"}}
READINGS = {
    "csv": ("rows.csv", lambda f, p: f.to_csv(p, index=False), pd.read_csv),
    "csv with an empty line and an inch mark": (
        "rows.csv",
        lambda f, p: p.write_text(f.to_csv(index=False).replace("known", '5 "') + "\n\n"),
        pd.read_csv,
    ),
    "semicolons": (
        "rows.csv",
        lambda f, p: f.to_csv(p, index=False, sep=";", decimal=","),
        lambda p: pd.read_csv(p, sep=";", decimal=","),
    ),
    "parquet": ("rows.parquet", lambda f, p: f.to_parquet(p), pd.read_parquet),
    "json": (
        "rows.jsonl",
        lambda f, p: f.to_json(p, orient="records", lines=True),
        lambda p: pd.read_json(p, lines=True),
    ),
}
# These differ from pandas' defaults in ways that only the model's record can show.
RECORDED = {
    "csv as text": (*READINGS["csv"][:2], lambda p: pd.read_csv(p, **AS_TEXT)),
    "csv with no markers": (
        *READINGS["csv"][:2],
        lambda p: pd.read_csv(p, keep_default_na=False, **AS_TEXT),
    ),
    "padded": (
        "rows.csv",
        lambda f, p: p.write_text(f.to_csv(index=False).replace(",", ", ")),
        lambda p: pd.read_csv(p, skipinitialspace=True),
    ),
}


def check(folder, model, reading, prepare=lambda frame: frame, kinds=AWKWARD):
    name, write, read = reading
    write(awkward(kinds), folder / name)
    rows = read(folder / name)
    features = prepare(rows.drop(columns="y"))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model.fit(features, rows["y"])
    found = called(model, {"path": str(folder / name)})
    assert found.output() == pytest.approx(model.predict_proba(features)[:, 1], abs=1e-9)
    assert found.candidate.unknown_levels == []
    return found


@pytest.mark.parametrize(
    ("model", "reading"),
    [
        *((model, reading) for model in ("one-hot", "by type") for reading in READINGS | RECORDED),
        *((model, "csv as text") for model in PIPELINES if model not in ("one-hot", "by type")),
    ],
)
def test_pipelines(tmp_path, model, reading):
    check(tmp_path, PIPELINES[model](list(AWKWARD)), (READINGS | RECORDED)[reading])


@pytest.mark.parametrize("reading", READINGS)
@pytest.mark.parametrize("model", OWN_CODE)
def test_the_authors_own_code(tmp_path, model, reading):
    # JSON is read as text, in which true and "true" are alike.
    kinds = [name for name in AWKWARD if name != "flags" or reading != "json"]
    check(tmp_path, OWN_CODE[model](kinds), READINGS[reading], kinds=kinds)


@pytest.mark.parametrize("reading", ["csv", "parquet", "csv as text"])
@pytest.mark.parametrize("model", BOOSTERS)
def test_category_columns(tmp_path, model, reading):
    # XGBoost takes no categories that are booleans, and cuts those that are not ASCII.
    kinds = [n for n in AWKWARD if model != "xgboost" or n not in ("flags", "accents")]
    types = dict.fromkeys(kinds, "category")
    reading = (READINGS | RECORDED)[reading]
    check(tmp_path, BOOSTERS[model](kinds), reading, lambda frame: frame.astype(types), kinds)


@pytest.mark.parametrize("reading", ["csv", "parquet"])
def test_catboost(tmp_path, reading):
    kinds = [name for name in AWKWARD if name not in ("blanks", "markers")]
    model = catboost().CatBoostClassifier(
        20, cat_features=kinds, verbose=0, allow_writing_files=False, thread_count=1
    )
    check(tmp_path, model, READINGS[reading], kinds=kinds)


def codes_of(frame):
    return frame["grade"].cat.codes.to_frame()


@pytest.mark.parametrize("source", ["frame", "parquet"])
def test_the_order_of_a_category_survives(tmp_path, source):
    rows = awkward(["case"]).set_axis(np.arange(ROWS)[::-1] * 2)
    rows["grade"] = pd.Categorical(rows.pop("case"), ["web", "unused", "shop", "Web"], ordered=True)
    model = make_pipeline(FunctionTransformer(codes_of), LogisticRegression())
    model.fit(rows[["grade"]], rows["y"])
    rows.to_parquet(tmp_path / "rows.parquet")
    dataset = {"target": "y", "where": "amount > 0", "path": str(tmp_path / "rows.parquet")}
    results = evalpipe.run(
        {"dataset": dataset}, rows if source == "frame" else None, fitted={"m": model}
    )
    expected = model.predict_proba(rows.loc[rows["amount"] > 0, ["grade"]])[:, 1]
    assert results.predictions["m"].to_numpy() == pytest.approx(expected)


@pytest.mark.parametrize("stored", [pl.String, pl.Categorical, pl.Enum(["web", "shop", "Web"])])
@pytest.mark.parametrize("model", ["one-hot", "lightgbm"])
def test_a_polars_frame_for_a_model_fitted_on_pandas(model, stored):
    kinds = ["blanks", "case", "zeros"]
    rows = awkward(kinds)
    features = rows.drop(columns="y")
    features = features.astype(dict.fromkeys(kinds, "category")) if model in BOOSTERS else features
    fitted = (PIPELINES | BOOSTERS)[model](kinds).fit(features, rows["y"])
    given = pl.from_pandas(rows).cast({"case": stored})
    results = evalpipe.run({"dataset": {"target": "y"}}, given, fitted={"m": fitted})
    assert results.predictions["m"].to_numpy() == pytest.approx(
        fitted.predict_proba(features)[:, 1]
    )


def test_numbers_are_parsed_by_our_rules_and_the_configs_markers_hold(tmp_path):
    rows = awkward(["case"])
    rows["amount"] = (rows["amount"] * 1000).round().where(rows["id"] % 9 > 0)
    rows["case"] = rows["case"].where(rows["id"] % 7 > 0)
    model = make_pipeline(
        by_column((OneHotEncoder(), ["case"]), (SimpleImputer(), ["amount"])),
        LogisticRegression(max_iter=999),
    ).fit(rows[["case", "amount"]], rows["y"])
    written = rows.assign(amount=rows["amount"].map("{:,.1f}".format, na_action="ignore"))
    written.to_csv(tmp_path / "rows.csv", index=False, na_rep="unknown")
    found = called(model, {"path": str(tmp_path / "rows.csv"), "read": {"null_values": "unknown"}})
    assert found.output() == pytest.approx(model.predict_proba(rows)[:, 1])


def months(frame):
    return frame["dates"].dt.month.to_frame()


def test_own_code_that_needs_dates_is_refused_with_a_fix_that_works(tmp_path):
    reading = *READINGS["csv"][:2], lambda path: pd.read_csv(path, parse_dates=["dates"])
    model = make_pipeline(FunctionTransformer(months), LogisticRegression())
    with pytest.raises(InputError, match="needs parsed dates, use Parquet"):
        check(tmp_path, model, reading, kinds=["dates"])
    rows = pd.read_csv(tmp_path / "rows.csv", parse_dates=["dates"])
    rows.to_parquet(tmp_path / "rows.parquet")
    found = called(model, {"path": str(tmp_path / "rows.parquet")})
    assert found.output() == pytest.approx(model.predict_proba(rows.drop(columns="y"))[:, 1])


def doubled(frame):
    return frame.assign(amount=2 * frame["amount"])


@pytest.mark.parametrize("reading", RECORDED)
def test_an_encoder_behind_the_authors_own_code_still_decides_the_types(tmp_path, reading):
    kinds = ["zeros", "markers", "spaces"]
    model = make_pipeline(FunctionTransformer(doubled), one_hot(kinds))
    check(tmp_path, model, RECORDED[reading], kinds=kinds)


def test_a_column_is_followed_through_two_column_transformers(tmp_path):
    first = by_column((SimpleImputer(strategy="most_frequent"), ["zeros"]), remainder="passthrough")
    second = by_column(
        (OneHotEncoder(handle_unknown="ignore"), [0, 3]), ("passthrough", slice(2, 3))
    )
    model = make_pipeline(first, second, LogisticRegression())
    check(tmp_path, model, RECORDED["csv as text"], kinds=["zeros", "flags"])


class InPolars(Lengths):
    def transform(self, frame):
        return frame.select(pl.col("case").str.len_chars(), "amount").to_numpy()


def test_own_code_gets_the_callers_polars_frame():
    rows = pl.from_pandas(awkward(["case"]))
    model = make_pipeline(InPolars(), LogisticRegression())
    model.fit(rows.drop("y"), rows["y"].to_numpy())
    config = {"dataset": {"target": "y"}, "diagnose": ["importance"]}
    results = evalpipe.run(config, rows, fitted={"m": model})
    expected = model.predict_proba(rows.drop("y"))[:, 1]
    assert results.predictions["m"].to_numpy() == pytest.approx(expected)
    assert results.importance.height == 3


def with_the_index(frame):
    return frame[["amount"]].assign(place=frame.index % 3)


def test_the_callers_frame_keeps_its_index_and_its_own_missing_values():
    rows = awkward(["case"]).set_axis(np.arange(ROWS) // 2)
    gaps = [None, np.nan, "web"]
    rows["case"] = pd.Series(
        [gaps[at % 3] for at in rows["y"] + rows["id"] % 2], rows.index, object
    )
    steps = by_column(
        (FunctionTransformer(with_the_index), ["amount"]), (OneHotEncoder(), ["case"])
    )
    model = make_pipeline(steps, LogisticRegression()).fit(rows.drop(columns="y"), rows["y"])
    results = evalpipe.run({"dataset": {"target": "y"}}, rows, fitted={"m": model})
    assert results.predictions["m"].to_numpy() == pytest.approx(model.predict_proba(rows)[:, 1])


def test_a_feature_that_parquet_stores_as_the_index(tmp_path):
    rows = awkward(["case"])
    model = one_hot(["case"]).fit(rows, rows["y"])
    rows.set_index("case").to_parquet(tmp_path / "rows.parquet")
    found = called(model, {"path": str(tmp_path / "rows.parquet")})
    assert found.output() == pytest.approx(model.predict_proba(rows)[:, 1])


def test_types_are_those_of_the_whole_file_across_its_parts(tmp_path):
    rows = awkward(["codes"])
    rows["codes"] = rows["codes"].astype(object).where(rows["id"] != ROWS - 1, "none given")
    rows.to_csv(tmp_path / "all.txt", index=False)
    for part in range(3):
        rows[part * 80 : part * 80 + 80].to_csv(tmp_path / f"{part}.csv", index=False)
    read = pd.read_csv(tmp_path / "all.txt")
    model = OWN_CODE["class"]([]).fit(read.drop(columns="y"), read["y"])
    found = called(model, {"path": str(tmp_path / "*.csv"), "where": "id % 2 = 0"})
    assert found.output() == pytest.approx(model.predict_proba(read.drop(columns="y"))[::2, 1])


def test_it_lists_and_needs_only_the_columns_that_it_reads(tmp_path):
    rows = awkward(["case", "dates"]).assign(notes="x")
    model = one_hot(["case", "dates"]).fit(rows, rows["y"])
    # A column that it never reads may be absent or dirty, and one that it reads may have a role.
    given = rows.drop(columns="notes").assign(id=[*map(str, range(ROWS - 1)), "oops"])
    given.to_csv(tmp_path / "rows.csv", index=False)
    found = called(model, {"path": str(tmp_path / "rows.csv"), "time": "dates"})
    assert found.output() == pytest.approx(model.predict_proba(rows)[:, 1])
    assert set(found.predictions.dataset.summary.features) == {"amount", "case", "dates"}


def test_it_is_never_handed_the_target():
    rows = awkward([])
    model = LogisticRegression().fit(rows[["amount", "y"]], rows["y"])
    with pytest.raises(InputError, match="needs 'y'"):
        evalpipe.run({"dataset": {"target": "y"}}, rows, fitted={"m": model})


@pytest.mark.parametrize("frozen", [False, True])
@pytest.mark.parametrize(("changed", "raised"), [(0, False), (5, False), (24, True), (ROWS, True)])
def test_many_unknown_levels_are_said(changed, raised, frozen):
    rows = awkward(["case"])
    model = one_hot(["case"]).fit(rows, rows["y"])
    rows["case"] = rows["case"].where(rows["id"] >= changed, "WEB")
    given = FrozenEstimator(model) if frozen else model
    results = evalpipe.run(
        {"dataset": {"target": "y", "features": ["case", "amount"]}}, rows, fitted={"m": given}
    )
    said = results.findings.filter(code="unknown-levels")["message"].to_list()
    assert [f"{changed / ROWS:.0%} of the values of 'case' (such as 'WEB')" in m for m in said] == [
        True
    ] * raised
    unlisted = evalpipe.run({"dataset": {"target": "y"}}, rows, fitted={"m": given})
    said = unlisted.findings.filter(code="unknown-levels")["message"].to_list()
    assert ["WEB" in each for each in said] == ([False] if raised else [])
    assert results.predictions["m"].to_numpy() == pytest.approx(model.predict_proba(rows)[:, 1])


def reviews():
    random = np.random.default_rng(0)
    y = random.integers(2, size=ROWS)
    words = np.array(["poor", "slow", "fine", "good", "Great"])
    text = [" ".join(words[random.integers(k, 4 + k, size=3)]) for k in y]
    return pd.DataFrame({"id": [f"r{n}" for n in range(ROWS)], "text": text, "y": y})


def lowered(texts):
    return texts.str.lower()


@pytest.mark.parametrize("first", [(), (FunctionTransformer(lowered),)])
def test_a_text_pipeline(tmp_path, first):
    rows = reviews()
    rows.to_csv(tmp_path / "rows.csv", index=False)
    model = make_pipeline(*first, TfidfVectorizer(), LogisticRegression())
    model.fit(rows["text"], rows["y"])
    found = called(model, {"path": str(tmp_path / "rows.csv")})
    assert found.output() == pytest.approx(model.predict_proba(rows["text"])[:, 1])
    assert found.candidate.features == ["text"]


class Lowered(TransformerMixin, BaseEstimator):
    """An author's own step that records nothing. It takes texts, or a frame if given a column."""

    def __init__(self, column=None):
        self.column = column

    def fit(self, given, y=None):
        return self

    def transform(self, given):
        return [text.lower() for text in (given[self.column] if self.column else given)]


def test_importance_for_a_fitted_text_pipeline():
    rows = reviews()
    model = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(rows["text"], rows["y"])
    config = {"dataset": {"target": "y"}, "diagnose": ["importance"]}
    results = evalpipe.run(config, rows, fitted={"m": model})
    assert results.importance["features"].to_list() == [["text"]]


def embedded(texts):
    return [[len(text), text.count("o")] for text in texts]


def test_texts_that_go_to_no_vectorizer(tmp_path):
    rows = reviews()
    rows.to_csv(tmp_path / "rows.csv", index=False)
    model = make_pipeline(FunctionTransformer(embedded), LogisticRegression()).fit(
        rows["text"], rows["y"]
    )
    found = called(model, {"path": str(tmp_path / "rows.csv"), "features": ["text"]})
    assert found.output() == pytest.approx(model.predict_proba(rows["text"])[:, 1])


def test_own_code_before_a_vectorizer_is_refused_until_its_input_is_known(tmp_path):
    rows = reviews()
    rows.to_csv(tmp_path / "rows.csv", index=False)
    whole, alone = ({"path": str(tmp_path / "rows.csv")} | x for x in ({}, {"features": ["text"]}))
    of_texts, of_frame = (
        make_pipeline(Lowered(column), TfidfVectorizer(), LogisticRegression()).fit(
            given, rows["y"]
        )
        for column, given in ((None, rows["text"]), ("text", rows))
    )
    expected = pytest.approx(of_frame.predict_proba(rows)[:, 1])
    with pytest.raises(InputError, match=r"list only that in dataset\.features"):
        called(of_texts, whole)
    assert called(of_texts, alone).output() == expected
    assert called(of_frame, whole).output() == expected
    with pytest.raises(InputError, match="set feature_names_in_"):
        called(of_frame, alone)
    of_frame[0].feature_names_in_ = ["text"]
    assert called(of_frame, alone).output() == expected


@pytest.mark.parametrize("kind", ["text", "table"])
def test_a_pipeline_that_is_trained_here_gets_its_columns_untidied(tmp_path, kind):
    if kind == "text":
        rows, columns, model = reviews(), "text", (TfidfVectorizer(), LogisticRegression())
        model = make_pipeline(*model)
    else:
        kinds = ["spaces", "case", "marks", "shares"]
        rows, columns, model = awkward(kinds), [*kinds, "amount"], one_hot(kinds)
    rows.assign(part=np.arange(ROWS) % 3).to_csv(tmp_path / "rows.csv", index=False)
    config = {
        "dataset": {"path": str(tmp_path / "rows.csv"), "target": "y"},
        "split": {"method": "column", "column": "part", "test": 0},
    }
    results = evalpipe.run(config, None, {"m": model})
    train = rows[np.arange(ROWS) % 3 > 0]
    expected = model.fit(train[columns], train["y"]).predict_proba(rows[columns][::3])[:, 1]
    assert results.predictions["m"].to_numpy() == pytest.approx(expected)
