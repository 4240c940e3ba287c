"""Check an Explainer against nothing but the user's own predict."""

import numpy as np
import pandas as pd

import suffice
from suffice.readers.copy import Copy
from suffice.readers.load import read


def shuffled(X, count, random):
    """Rows whose columns are drawn independently, each in its own dtype."""
    drawn = {name: X[name].iloc[random.integers(len(X), size=count)] for name in X}
    return pd.DataFrame({name: own.reset_index(drop=True) for name, own in drawn.items()})


def at_cuts(model, X, random):
    """Rows with one number at a cut, or at the next float up."""
    copy, parts = Copy(read(model, X)), []
    for at, column in enumerate(copy.schema.columns):
        if column.categories is None and len(cuts := copy.model.grid.cuts(at)):
            numbers = np.concatenate([cuts, np.nextafter(cuts, np.inf)])
            parts.append(shuffled(X, len(numbers), random))
            parts[-1][column.name] = numbers
    return pd.concat(parts or [X], ignore_index=True)


def assert_faithful(model, X, rows=3):
    random, explainer = np.random.default_rng(0), suffice.Explainer(model, X)
    for table in X, shuffled(X, 500, random), at_cuts(model, X, random):
        np.testing.assert_array_equal(explainer.predict(table), model.predict(table))
    for at in random.integers(len(X), size=rows):
        row = X.iloc[[at]]
        reason, completed = explainer.why(row), shuffled(X, 300, random)
        for name in reason.features:
            completed[name] = row[name].iloc[[0] * len(completed)].set_axis(completed.index)
        assert (model.predict(completed) == model.predict(row)[0]).all()
        if (flip := explainer.why_not(row)).exists:
            assert model.predict(flip.row)[0] == flip.prediction != reason.prediction
            kept = [name for name in X if name not in flip.features]
            pd.testing.assert_frame_equal(flip.row[kept], row[kept])
    return explainer
