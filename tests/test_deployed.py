"""Every model of the zoo at three seeds, against nothing but the user's own predict."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from faithful import at_cuts, shuffled
from zoo import MIXTURES, PIPELINES, REGRESSORS, ZOO

from suffice import Explainer

MODELS = ZOO | PIPELINES | REGRESSORS | MIXTURES
FORMS = [
    lambda row: row,
    lambda row: row.iloc[0],
    lambda row: dict(reversed(row.iloc[0].to_dict().items())),
    lambda row: pl.from_pandas(row.rename(columns=str)),
]


class Deployed:
    def __init__(self, name, seed):
        self.model, X = MODELS[name](seed)
        self.X, self.random = pd.DataFrame(X), np.random.default_rng(seed)
        self.tolerance = self.predict(self.X).std() / 2 if name in REGRESSORS else None
        self.explainer = Explainer(self.model, X, tolerance=self.tolerance)

    def predict(self, rows):
        return np.ravel(self.model.predict(rows))

    def keeps(self, rows, prediction):
        if self.tolerance is None:
            return self.predict(rows) == prediction
        return np.abs(self.predict(rows).astype(float) - prediction) <= self.tolerance

    def as_frame(self, row):
        """A changed row, of whatever form, with the table's columns and dtypes."""
        if isinstance(row, pl.DataFrame):
            row = row.to_pandas().set_axis(self.X.columns, axis=1)
        frame = row if isinstance(row, pd.DataFrame) else pd.DataFrame([row])
        return frame[self.X.columns].astype(self.X.dtypes)

    def check_predictions(self):
        for table in self.X, at_cuts(self.model, self.X, self.random):
            ours, theirs = self.explainer.predict(table), self.predict(table)
            if self.tolerance is None:
                np.testing.assert_array_equal(ours, theirs)
            else:
                np.testing.assert_allclose(ours, theirs, rtol=1e-5)

    def completions(self, row, conditions):
        """Random rows, with the row's own value wherever theirs breaks a condition."""
        rows = shuffled(self.X, 2000, self.random)
        for name, values in conditions.items():
            inside = [value for value in self.X[name].unique() if value in values]
            rows.loc[~rows[name].isin(inside), name] = row[name].iloc[0]
        return rows

    def check_changed(self, row, prediction, changed, held):
        """Each changed row loses the prediction, although it keeps its list of columns."""
        rows = pd.concat(map(self.as_frame, changed))
        assert not self.keeps(rows, prediction).any()
        differs = rows.to_numpy(object) != row.to_numpy(object)
        differs &= ~(rows.isna().to_numpy() & row.isna().to_numpy())
        for moved, own in zip(differs, held, strict=True):
            assert not set(self.X.columns[moved]) & set(own)

    def check_row(self, form):
        row = self.X.iloc[[self.random.integers(len(self.X))]]
        given, (prediction,) = form(row), self.predict(row).tolist()
        reason, flip = self.explainer.why(given, widen=True), self.explainer.why_not(given)
        assert reason.guarantee in ("minimal", "smallest")
        assert flip.status == "proved"
        assert self.keeps(self.completions(row, reason.conditions), prediction).all()
        held = [set(reason.features) - {name} for name in reason.features]
        witnesses = [self.explainer.is_sufficient(own, given).witness[0] for own in held]
        untouched = set(self.X) - set(flip.features)
        self.check_changed(row, prediction, [*witnesses, flip.row], [*held, untouched])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", MODELS)
def test_answers_hold_for_the_users_model(name, seed):
    deployed = Deployed(name, seed)
    deployed.check_predictions()
    for turn in 2 * seed, 2 * seed + 1:
        deployed.check_row(FORMS[turn % len(FORMS)])
