"""XGBoost, LightGBM and CatBoost: trained from a config, pickled, and in their own formats."""

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.ensemble import VotingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from evalpipe.errors import InputError
from evalpipe.models.checks import Trust
from tests.models.tables import called, catboost, lightgbm, numbers, run, xgboost

LIBRARIES = {"xgboost": xgboost, "lightgbm": lightgbm, "catboost": catboost}
PATHS = {
    "xgboost": "xgboost.XGBClassifier",
    "lightgbm": "lightgbm.LGBMClassifier",
    "catboost": "catboost.CatBoostClassifier",
}
NATIVE = {
    "xgboost": {"enable_categorical": True},
    "lightgbm": {"categorical_feature": ["shop"]},
    "catboost": {"cat_features": ["plan", "shop"]},
}
QUIET = {
    "xgboost": {"n_jobs": 1},
    "lightgbm": {"n_jobs": 1, "verbose": -1},
    "catboost": {"thread_count": 1, "verbose": 0, "allow_writing_files": False},
}


@pytest.fixture(params=LIBRARIES)
def library(request, tmp_path, monkeypatch):
    LIBRARIES[request.param]()
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    yield request.param
    assert list((tmp_path / "here").iterdir()) == []


def configured(library, **params):
    return {"estimator": PATHS[library], "params": {"n_estimators": 15, **params}}


def direct(library, **params):
    kind = getattr(LIBRARIES[library](), PATHS[library].partition(".")[2])
    return kind(n_estimators=15, random_state=0, **QUIET[library], **params)


def customers(rows=400, classes=2):
    random = np.random.default_rng(0)
    plan, shop = random.choice(["z", "basic", "pro"], rows), random.choice([30, 4, 17], rows)
    a = random.normal(size=rows)
    risk = a + 2 * (plan == "pro") + 2 * (shop == 17) + random.normal(size=rows)
    y = np.searchsorted(np.quantile(risk, [0.7, 0.85][: classes - 1]), risk)
    return pd.DataFrame({"plan": plan, "a [mm]": a, "shop": shop, "y": y})


def test_weights_and_the_seed_reach_it(tmp_path, library):
    table = numbers().with_columns(w=1 + 3 * (pl.col("a") > 0))
    done = run(tmp_path, table, configured(library), dataset={"weight": "w"})
    train = table[done.fold.train]
    oracle = direct(library).fit(
        train["a", "b"].to_numpy(),
        (train["y"] == "yes").to_numpy() * 1,
        sample_weight=train["w"].to_numpy(),
    )
    expected = oracle.predict_proba(table[done.fold.test]["a", "b"].to_numpy())[:, 1]
    assert done.output() == pytest.approx(expected, abs=1e-6)
    assert library in done.predictions.libraries


@pytest.mark.parametrize("labels", [("no", "yes"), ("ok", "fraud")])
def test_a_constraint_is_about_the_positive_class_and_the_named_column(tmp_path, library, labels):
    table = numbers(400).select(
        pl.lit("only").alias("plan"), "a", y=pl.col("y").replace(["no", "yes"], labels)
    )
    model = configured(library, monotone_constraints=[0, 1])
    done = run(tmp_path, table, model, dataset={"positive": labels[1]})
    rising = done.output()[np.argsort(table["a"].to_numpy()[done.fold.test])]
    assert np.diff(rising).min() >= -1e-7
    assert rising[-1] > rising[0] + 0.1


@pytest.mark.parametrize("resampling", ["none", "smote", "oversample", "class_weight"])
def test_native_categories_with_search_weights_and_resampling(tmp_path, library, resampling):
    table = pl.from_pandas(customers()).with_columns(
        w=1 + pl.int_range(400) % 2,
    )
    table = table.with_columns(pl.when(pl.int_range(400) % 20 > 0).then(pl.col("plan", "a [mm]")))
    depth = "depth" if library == "catboost" else "max_depth"
    model = configured(library, **NATIVE[library]) | {"search": {depth: [2, 3]}}
    done = run(tmp_path, table, model, dataset={"weight": "w"}, resampling=[resampling])
    assert roc_auc_score(table["y"][done.fold.test], done.output(resampling)) > 0.8
    assert list(done.candidate.chosen_params[0]) == [depth]
    assert "passed as such" in done.notes
    assert "warned" not in done.notes


@pytest.mark.parametrize("preprocess", [{"encode": "native", "categorical": ["shop"]}, "none"])
def test_native_categories_are_the_librarys_own(tmp_path, library, preprocess):
    rows = customers().rename(columns={"a [mm]": "a"})
    model = configured(library) | {"preprocess": preprocess}
    done = run(tmp_path, pl.from_pandas(rows), model)
    columns = ["plan"] if preprocess == "none" else ["plan", "shop"]
    features = rows.drop(columns="y").astype(dict.fromkeys(columns, "category"))
    native = {"xgboost": NATIVE["xgboost"], "catboost": {"cat_features": columns}}.get(library, {})
    oracle = direct(library, **native).fit(
        features.iloc[done.fold.train], rows["y"][done.fold.train]
    )
    expected = oracle.predict_proba(features.iloc[done.fold.test])[:, 1]
    assert done.output() == pytest.approx(expected, abs=1e-6)


def test_a_fold_may_lack_a_class(tmp_path, library):
    table = numbers(90).with_columns(y=pl.Series(["a", "c", "d"] * 29 + ["b"] * 3))
    table = table.with_columns(part=pl.int_range(90) >= 60)
    split = {"method": "column", "column": "part", "test": "true"}
    done = run(tmp_path, table, configured(library), split=split)
    assert done.output(class_index=1).max() == 0
    assert done.output(class_index=3).min() > 0


def test_a_misspelt_parameter_is_refused(tmp_path, library):
    with pytest.raises(InputError, match="Did you mean 'learning_rate'"):
        run(tmp_path, numbers(), configured(library, learning_rat=0.1))


def test_catboosts_class_weights_go_by_name(tmp_path):
    catboost()
    table = numbers()
    done = run(tmp_path, table, configured("catboost", class_weights={"yes": 9, "no": 1}))
    train, test = table[done.fold.train], table[done.fold.test]
    oracle = direct("catboost", class_weights={"no": 1, "yes": 9})
    oracle.fit(train["a", "b"].to_numpy(), train["y"].to_list())
    assert done.output() == pytest.approx(oracle.predict_proba(test["a", "b"].to_numpy())[:, 1])


@pytest.mark.parametrize("holder", ["pipeline", "voting"])
def test_inside_another_estimator(tmp_path, library, holder):
    table, rising = numbers(), {"monotone_constraints": (1, 0) if library == "xgboost" else [1, 0]}
    model = make_pipeline(StandardScaler(), direct(library, **rising))
    given = VotingClassifier([("inner", model)], voting="soft") if holder == "voting" else model
    done = run(tmp_path, table, given=given)
    train, test = table[done.fold.train], table[done.fold.test]
    oracle = model.fit(train["a", "b"].to_numpy(), (train["y"] == "yes").to_numpy() * 1)
    expected = oracle.predict_proba(test["a", "b"].to_numpy())[:, 1]
    assert done.output() == pytest.approx(expected, abs=1e-6)


FORMATS = {
    "xgboost": ["m.json", "m.ubj"],
    "lightgbm": ["m.txt"],
    "catboost": ["m.cbm", "m.json"],
}


@pytest.mark.parametrize("classes", [2, 3])
def test_its_own_files_need_no_trust_and_its_pickles_do(tmp_path, library, classes):
    rows = customers(classes=classes).rename(columns={"a [mm]": "a b"})
    features = rows.drop(columns="y")
    if library != "catboost":
        features = features.astype({"plan": "category", "shop": "category"})
    model = direct(library, **({} if library == "lightgbm" else NATIVE[library]))
    expected = model.fit(features, rows["y"]).predict_proba(features)[:, 1]
    bare = {"lightgbm": lambda: model.booster_, "xgboost": lambda: model.get_booster()}
    bare = bare.get(library, lambda: model)()
    for name in FORMATS[library]:
        if name == "m.json" and library == "catboost":
            pool = catboost().Pool(features, rows["y"], cat_features=["plan", "shop"])
            model.save_model(str(tmp_path / name), format="json", pool=pool)
        else:
            bare.save_model(str(tmp_path / name))
    (tmp_path / "m.bin").write_bytes((tmp_path / FORMATS[library][0]).read_bytes())
    joblib.dump(model, tmp_path / "m.pkl")
    joblib.dump(bare, tmp_path / "bare.pkl")
    table, index = pl.from_pandas(rows)["shop", "y", "a b", "plan"], None if classes == 2 else 1
    for name in (*FORMATS[library], "m.bin", "m.pkl", "bare.pkl"):
        trust = Trust(pickle=name.endswith(".pkl"))
        done = run(tmp_path, table, {"file": str(tmp_path / name)}, trust=trust)
        assert done.output(class_index=index) == pytest.approx(expected, abs=1e-6), name
    with pytest.raises(InputError, match="trust-pickle"):
        run(tmp_path, table, {"file": str(tmp_path / "m.pkl")})


def test_unnamed_features_and_numbered_classes(tmp_path, library):
    table = numbers()
    table.write_csv(tmp_path / "rows.csv")
    features = table["a", "b"].to_numpy()
    model = direct(library).fit(features, (table["y"] == "no").to_numpy() * 1)
    dataset = {"path": str(tmp_path / "rows.csv"), "positive": "yes"}
    with pytest.raises(InputError, match="Say which is which"):
        called(model, dataset)
    done = called(model, dataset, classes={0: "yes", 1: "no"})
    assert done.output() == pytest.approx(model.predict_proba(features)[:, 0], abs=1e-6)


def test_xgboost_stops_where_its_own_predict_does(tmp_path):
    table = numbers()
    features, y = table["a", "b"].to_numpy(), (table["y"] == "yes").to_numpy() * 1
    model = xgboost().XGBClassifier(early_stopping_rounds=5, n_jobs=1)
    model.fit(features[:100], y[:100], eval_set=[(features[100:], y[100:])], verbose=False)
    model.save_model(tmp_path / "m.json")
    done = run(tmp_path, table.with_columns(y=y), {"file": str(tmp_path / "m.json")})
    assert done.output() == pytest.approx(model.predict_proba(features)[:, 1], abs=1e-6)


@pytest.mark.parametrize("library", ["xgboost", "lightgbm", "catboost"])
def test_a_regressors_file_is_refused(tmp_path, library):
    module, table = LIBRARIES[library](), numbers()
    kind = getattr(module, PATHS[library].partition(".")[2].replace("Classifier", "Regressor"))
    model = kind(n_estimators=2, **QUIET[library]).fit(
        table["a", "b"].to_numpy(), table["a"].to_numpy()
    )
    getattr(model, "booster_", model).save_model(str(path := tmp_path / FORMATS[library][0]))
    with pytest.raises(InputError, match=r"no class probabilities|not a fitted classifier"):
        run(tmp_path, table, {"file": str(path)})


def test_another_file_with_such_a_name_is_not_sent_to_pickle(tmp_path):
    (tmp_path / "m.json").write_text('{"name": "tree"}')
    with pytest.raises(InputError, match="not a model file of XGBoost"):
        run(tmp_path, numbers(), {"file": str(tmp_path / "m.json")})


def test_the_rounds_that_were_used_are_said(tmp_path):
    table = numbers()
    features, y = table["a", "b"].to_numpy(), (table["y"] == "yes").to_numpy() * 1
    model = xgboost().XGBClassifier(early_stopping_rounds=5, n_jobs=1)
    model.fit(features[:100], y[:100], eval_set=[(features[100:], y[100:])], verbose=False)
    model.get_booster().save_model(tmp_path / "m.json")
    done = run(tmp_path, table.with_columns(y=y), {"file": str(tmp_path / "m.json")})
    assert done.output() == pytest.approx(model.get_booster().inplace_predict(features), abs=1e-6)
    assert f"All of its {model.best_iteration + 6} rounds" in done.notes
    assert f"would use the first {model.best_iteration + 1};" in done.notes


def test_rescaled_probabilities_are_said(tmp_path):
    lightgbm()
    rows = customers(classes=3)[["shop", "y"]]
    model = direct("lightgbm", objective="multiclassova").fit(rows[["shop"]], rows["y"])
    model.booster_.save_model(tmp_path / "m.txt")
    done = run(tmp_path, pl.from_pandas(rows), {"file": str(tmp_path / "m.txt")})
    own = model.predict_proba(rows[["shop"]])
    assert done.output(class_index=1) == pytest.approx(own[:, 1] / own.sum(axis=1))
    assert "divided by their sum" in done.notes


@pytest.mark.parametrize("booster", ["gblinear", "dart"])
def test_xgboosts_other_boosters(tmp_path, booster):
    xgboost()
    rows = numbers().to_pandas().assign(y=lambda rows: (rows["y"] == "yes") * 1)
    model = direct("xgboost", booster=booster).fit(rows[["a", "b"]], rows["y"])
    model.save_model(tmp_path / "m.json")
    done = run(tmp_path, pl.from_pandas(rows), {"file": str(tmp_path / "m.json")})
    assert done.output() == pytest.approx(model.predict_proba(rows[["a", "b"]])[:, 1], abs=1e-6)


@pytest.mark.parametrize("name", ["m.json", "m.pkl", "pipeline.pkl"])
@pytest.mark.parametrize("tags", [["t", "u"], ["t", "u", "v"]])
def test_xgboost_with_tags(tmp_path, name, tags):
    xgboost()
    features = numbers().to_pandas()[["a", "b"]]
    marks = features.assign(t=features.a > 0, u=features.b > 0, v=features.a > features.b)[tags] * 1
    model = direct("xgboost").fit(features, marks)
    model.save_model(tmp_path / "m.json")
    joblib.dump(model, tmp_path / "m.pkl")
    joblib.dump(make_pipeline(model), tmp_path / "pipeline.pkl")
    table, keys = pl.from_pandas(features.join(marks)), {"file": str(tmp_path / name)}
    done = run(tmp_path, table, keys, dataset={"target": tags}, trust=Trust(pickle=True))
    for place, expected in enumerate(model.predict_proba(features).T):
        assert done.output(class_index=place) == pytest.approx(expected, abs=1e-6)
    with pytest.raises(InputError, match="tags, and not one class"):
        run(tmp_path, table, keys, dataset={"target": "t"}, trust=Trust(pickle=True))


@pytest.mark.parametrize("source", ["rows.csv", "rows.parquet"])
@pytest.mark.parametrize(
    ("ordered", "unordered", "declared"),
    [
        (["plan"], ["shop"], "auto"),
        (["shop"], ["plan"], "auto"),
        (["plan", "shop"], [], "auto"),
        (["plan"], [], ["shop"]),
    ],
)
def test_lightgbm_with_ordered_categories(tmp_path, source, ordered, unordered, declared):
    lightgbm()
    rows = customers().rename(columns={"a [mm]": "a"})
    levels = {"plan": ["z", "pro", "basic"], "shop": [30, 4, 17]}
    kinds = {x: pd.CategoricalDtype(levels[x], x in ordered) for x in ordered + unordered}
    features = rows.drop(columns="y").astype(kinds)
    model = direct("lightgbm").fit(features, rows["y"], categorical_feature=declared)
    rows.to_csv(tmp_path / "rows.csv", index=False)
    rows.astype(kinds).to_parquet(tmp_path / "rows.parquet")
    expected = model.predict_proba(features)[:, 1]
    for each in (model, lightgbm().Booster(model_str=model.booster_.model_to_string())):
        assert called(each, {"path": str(tmp_path / source)}).output() == pytest.approx(expected)


def test_levels_that_fit_two_columns_are_refused(tmp_path):
    lightgbm()
    random = np.random.default_rng(0)
    rows = pd.DataFrame({name: random.integers(0, 3, 200) for name in ("visits", "grade")})
    features = rows.astype({"grade": pd.CategoricalDtype([2, 1, 0], ordered=True)})
    model = direct("lightgbm").fit(features, y := (rows.sum(axis=1) > 2) * 1)
    rows.assign(y=y).to_csv(tmp_path / "rows.csv", index=False)
    with pytest.raises(InputError, match="whether 'visits' or 'grade'"):
        called(model, {"path": str(tmp_path / "rows.csv")})
    features.assign(y=y).to_feather(tmp_path / "rows.feather")
    done = called(model, {"path": str(tmp_path / "rows.feather")})
    assert done.output() == pytest.approx(model.predict_proba(features)[:, 1])
