"""The least that configs/breast_cancer.yaml must do: import, resample, fit and predict."""

from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.under_sampling import RandomUnderSampler
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

x, y = load_breast_cancer(return_X_y=True)
x_train, x_test, y_train, _ = train_test_split(x, y, test_size=0.3, random_state=42)
for sampler in (None, RandomOverSampler, RandomUnderSampler, SMOTE):
    rows = (
        sampler(random_state=42).fit_resample(x_train, y_train) if sampler else (x_train, y_train)
    )
    RandomForestClassifier(random_state=42).fit(*rows).predict_proba(x_test)
