"""A model with its prediction at every point that matters, and checks of advice against those."""

import json
import math
import pickle
import re
import warnings
from dataclasses import replace
from functools import reduce

import numpy as np
import pandas as pd
import pytest
from exhaustive import Family, same
from hypothesis import note
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder, OrdinalEncoder, StandardScaler
from small_models import POOLS
from test_exhaustive import fitted, pick

from suffice import BadInput, Distance, Explainer, Observed, OneOf, Range

JOBS = ["NA", "cook", "nurse"]
NUMBER = r"-?[\d.]+(?:e[-+]\d+)?"


def applicants(seed, classes=2, rows=160):
    """Whole numbers and categories only, so that every point can be tried. `id` is dropped."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "id": [f"A-{i}" for i in range(rows)],
            "age": random.integers(0, 70, rows),
            "debts": np.where(random.random(rows) < 0.1, np.nan, random.integers(0, 5, rows)),
            "job": pd.Series(random.choice(JOBS, rows)).mask(random.random(rows) < 0.1),
            "owns": random.integers(0, 2, rows),
        }
    )
    effects = [X.age / 25, np.sin(X.age / 9), X.debts.fillna(3) / 2, X.job == "cook", X.owns]
    score = random.normal(size=6) @ np.array([*effects, random.normal(0, 0.5, rows)], float)
    return X, pd.qcut(score, classes, labels=False)


def steps(seed):
    bins = KBinsDiscretizer(3, encode="onehot-dense", strategy="uniform")
    scaled = [StandardScaler()], [StandardScaler()], [bins]
    text = OneHotEncoder(), OrdinalEncoder(encoded_missing_value=-1)
    numbers = make_pipeline(SimpleImputer(add_indicator=seed % 3 == 0), *scaled[seed % 3])
    parts = [("numbers", numbers, ["age", "debts"]), ("text", text[seed % 2], ["job"])]
    return ColumnTransformer([*parts, ("flag", "passthrough", ["owns"])], sparse_threshold=0)


def applicant_world(model, seed, setting, classes=2):
    X, y = applicants(seed, classes)
    with warnings.catch_warnings(action="ignore"):
        model.fit(X, y)
    axes = {
        "age": list(range(-2, 74)),
        "debts": [*range(-1, 7), np.nan],
        "job": [*JOBS, np.nan],
        "owns": [-1, 0, 1, 2],
    }
    return World(model, X, axes, setting, np.random.default_rng(seed))


def tree_world(recipe, setting):
    """Each column's axis holds both ends of every cell, and the whole numbers around them."""
    pool = recipe.pool if recipe.pool in ("tenths", "bits") else "whole"
    small = fitted(replace(recipe, columns=3, pool=pool, leaves="fitted"))
    axes, domain = {}, Explainer(small.model, small.X).domain
    for column, probes in enumerate(small.probes):
        probes = probes[np.abs(probes) < 10]
        cells = pd.Series(probes).groupby(pd.Series(small.cells(column, probes)))
        ends = domain[column].low, domain[column].high
        numbers = np.unique([*cells.min(), *cells.max(), *ends, *POOLS[pool], *range(-2, 7)])
        axes[column] = [*numbers.tolist(), *[np.nan] * small.takes_missing]
    return World(small.model, small.X, axes, setting, small.random)


def printed(line, name):
    """The range that a line of an answer states. An end that it leaves out is open."""
    subject = re.escape(f"column {name}" if isinstance(name, int) else name)
    low = re.search(f"({NUMBER}) ≤ {subject}|{subject} [≥=] ({NUMBER})", line)
    high = re.search(f"{subject} [≤=] ({NUMBER})", line)
    ends = (end and float(end[end.lastindex]) for end in (low, high))
    return Range(*ends, missing="or missing" in line)


class World:
    """A *point* is a position on each axis, and a *region* a mask over all points."""

    def __init__(self, model, X, axes, setting, random):
        self.model, self.X, self.axes, self.random = model, X, axes, random
        self.names, self.options = list(axes), {}
        self.features, self.pair, self.radius = {name: [name] for name in axes}, [], {}
        self.text = [name for name in axes if isinstance(axes[name][0], str)]
        self.numeric = [name for name in axes if name not in self.text]
        if setting & {"groups", "observed"}:
            self.pair = [self.names[i] for i in sorted(random.permutation(len(axes))[:2])]
            self.features = {n: [n] for n in axes if n not in self.pair} | {"pair": self.pair}
            group = self.pair + ["id"] * isinstance(X, pd.DataFrame)
            self.options["groups"] = {"pair": Observed(group) if "observed" in setting else group}
        self.observed = "observed" in setting
        if "radius" in setting:
            self.radius = self.options["radius"] = {
                name: pick(random, [0, 1, 2, 20]) for name in self.some(self.numeric)
            }
        self.shape = tuple(map(len, axes.values()))
        everything = self.table(np.indices(self.shape).reshape(len(axes), -1))
        self.chance, self.cuts = None, [0.5]
        if len(model.classes_) == 2 and hasattr(model, "predict_proba"):
            self.chance = model.predict_proba(everything)[:, 1].reshape(self.shape)
            if "threshold" in setting:
                self.cuts = pick(random, [[0.31], [0.62], [0.41, 0.57]])
                self.options["threshold"] = self.cuts if len(self.cuts) > 1 else self.cuts[0]
                self.options["classes"] = range(len(self.cuts) + 1)
        self.labels = self.predict(everything).reshape(self.shape)
        self.classes = max(len(self.cuts) + 1, len(model.classes_))
        self.explainer = Explainer(model, X, **self.options)
        self.domain = self.explainer.domain
        self.must_finish, self.proves_distances = True, True

    def some(self, options, chance=0.5):
        return [option for option in options if self.random.random() < chance]

    def table(self, points):
        columns = [
            np.array(self.axes[n], object)[at] for n, at in zip(self.names, points, strict=True)
        ]
        if not isinstance(self.X, pd.DataFrame):
            return np.array(columns, float).T
        table = pd.DataFrame({"id": "B-1"} | dict(zip(self.names, columns, strict=True)))
        return table.astype(self.X.dtypes)

    def predict(self, rows):
        if "threshold" not in self.options:
            return np.ravel(self.model.predict(rows))
        chance = self.model.predict_proba(rows)[:, 1]
        return sum(chance >= cut for cut in self.cuts)

    def along(self, name, values):
        """Values by position on one axis, spread over all points."""
        return np.reshape(values, [-1 if other == name else 1 for other in self.names])

    def where(self, conditions):
        masks = [self.along(n, [v in own for v in self.axes[n]]) for n, own in conditions.items()]
        return reduce(np.logical_and, masks, np.ones(self.shape, bool))

    def seen(self):
        """The points that an `Observed` group allows."""
        if not self.observed:
            return np.ones(self.shape, bool)
        a, b = self.pair
        pairs = pd.DataFrame(self.X)[self.pair].drop_duplicates().itertuples(index=False)
        return reduce(np.logical_or, [self.where({a: OneOf(x), b: OneOf(y)}) for x, y in pairs])

    def choose_row(self):
        """Mostly inside the data, now and then beyond it or with a gap."""
        point = []
        for name, axis in self.axes.items():
            inside = [i for i, value in enumerate(axis) if value in self.domain[name]]
            point.append(
                pick(self.random, inside if self.random.random() < 0.9 else range(len(axis)))
            )
        self.point, self.row = tuple(point), self.table(np.array(point)[:, None])
        self.own = {name: self.axes[name][at] for name, at in zip(self.names, point, strict=True)}
        self.label = self.labels[self.point]
        self.stays = {name: self.where({name: OneOf(value)}) for name, value in self.own.items()}
        self.plausible = self.seen() | self.holding(self.pair)
        self.reach = self.region({name: self.stretched(name) for name in self.names})

    def holding(self, columns):
        return reduce(np.logical_and, [self.stays[c] for c in columns], np.ones(self.shape, bool))

    def fixing(self, features):
        return self.holding([column for name in features for column in self.features[name]])

    def stretched(self, name):
        values, own = self.domain[name], self.own[name]
        if name in self.text or own != own:
            return values
        whole = values.whole and own % 1 == 0
        return replace(values, low=min(values.low, own), high=max(values.high, own), whole=whole)

    def region(self, moves):
        """Where each column stays, or takes one of its `moves` within the radius."""
        region = self.plausible
        for name in self.names:
            may = self.where({name: moves[name]}) if name in moves else False
            if name in self.radius:
                own, radius = self.own[name], self.radius[name]
                may &= own == own and self.where({name: Range(own - radius, own + radius)})
            region = region & (may | self.stays[name])
        return region

    def family(self, holds):
        return Family(self.features, holds)

    def reasons(self):
        wrong = self.reach & (self.labels != self.label)
        return self.family(lambda held: not (wrong & self.fixing(held)).any())

    def values_of(self, row):
        values = row.iloc[0] if isinstance(row, pd.DataFrame) else np.ravel(row)
        return {name: values[name] for name in self.names}

    def ask(self, query, *arguments, **options):
        self.effort = effort = pick(self.random, [None, None, None, 0, 1, 3, 10, 40])
        note(f"{query} at {self.own}, {self.options}, {effort=}, {options}")
        answer = getattr(self.explainer, query)(*arguments, effort=effort, **options)
        fine = isinstance(options.get("cost"), str | Distance) or options.get("margin")
        self.check_form(answer, effort is None and (self.proves_distances or not fine))
        return answer

    def check_form(self, answer, finishes):
        note(str(answer))
        assert answer.complete or not (finishes and self.must_finish), answer
        text, again = str(answer), pickle.loads(pickle.dumps(answer))
        assert str(again) == text
        assert json.loads(json.dumps(answer.to_dict(), allow_nan=False)) == again.to_dict()
        assert not re.search(r"\b(nan|None|inf|np\.\w+)\b", text), text

    def check_printed(self, text, conditions, values):
        """What is printed holds the value, and nothing more of the usual domain than was proved."""
        for name, proved in conditions.items():
            subject = f"column {name}" if isinstance(name, int) else name
            (line,) = [s for s in text.splitlines() if re.match(rf"  .*\b{subject}\b", s)]
            line = line.partition("(")[2] if "->" in line else line
            if isinstance(proved, Range) and line:
                said = printed(line, name)
                assert values[name] in said or "anything" in line, line
                usual = [v for v in self.axes[name] if v in self.domain[name]]
                assert all(v in proved for v in usual if v in said), line

    def check_widened(self):
        reason = self.ask("why", self.row, pick(self.random, ["minimal", "smallest"]), widen=True)
        reasons, conditions = self.reasons(), reason.conditions
        assert reason.features in reasons
        assert reason.prediction == self.label
        assert all(self.own[name] in values for name, values in conditions.items())
        wrong = self.reach & (self.labels != self.label)
        assert not (wrong & self.where(conditions)).any()
        self.check_printed(str(reason), conditions, self.own)
        for name in set(conditions) - set(reason.unwidened):
            others = self.where({n: values for n, values in conditions.items() if n != name})
            for value in self.next_to(name, conditions[name], reason.domain[name]):
                assert (wrong & others & self.where({name: OneOf(value)})).any(), (name, value)
        if not ("radius" in self.options or self.observed):
            assert self.ask("implies", conditions, self.label).holds is not False
        if reason.guarantee != "valid" and self.chance is not None and len(self.cuts) == 1:
            self.check_ranked(self.explainer.why(self.row))

    def next_to(self, name, values, domain):
        """The values of the domain by which a condition would grow first."""
        outside = [v for v in self.axes[name] if v in domain and v not in values]
        if isinstance(values, OneOf):
            return outside
        below, above = (
            [v for v in outside if side(v)] for side in (values.low.__gt__, values.high.__lt__)
        )
        return below[-1:] + above[:1] + [v for v in outside if v != v]

    def check_ranked(self, reason):
        support, features = self.chance if self.label else 1 - self.chance, set(reason.features)
        worst = [support[self.reach & self.fixing(features - {n})].min() for n in reason.ranked]
        assert set(reason.ranked) == features
        assert (np.diff(worst) > -0.005).all(), worst

    def draw_values(self, name):
        random, axis = self.random, [value for value in self.axes[name] if value == value]
        drawn = sorted(pick(random, axis) for _ in range(2))
        if name in self.text:
            return OneOf(*drawn)
        return pick(random, [OneOf(*drawn), Range(*drawn), Range(drawn[1]), Range(None, drawn[0])])

    def meant(self, name, values, domain):
        """Whole numbers stay whole, and an open end stops at the domain's, or at the other end."""
        if isinstance(values, OneOf):
            return values
        low = values.low if values.low > -math.inf else min(domain.low, math.floor(values.high))
        high = values.high if values.high < math.inf else max(domain.high, math.ceil(values.low))
        return replace(values, low=low, high=high, whole=domain.whole and math.ceil(low) <= high)

    def draw_advice(self):
        """Options for `why_not`, and the region that they allow."""
        random, blanks = self.random, self.random.random() < 0.25
        options = {"allow_missing": blanks, "keep": self.some(self.names, 0.15)}
        moves = {name: self.stretched(name) for name in self.names}
        if not blanks:
            moves = {
                name: OneOf(*own.values) if name in self.text else replace(own, missing=False)
                for name, own in moves.items()
            }
        if random.random() < 0.5:
            free = [name for name in self.some(self.names, 0.8) if name not in options["keep"]]
            given = {name: self.draw_values(name) for name in self.some(free, 0.6)}
            options["change"] = dict.fromkeys(free) | given
            moves |= {name: self.meant(name, own, moves[name]) for name, own in given.items()}
            moves = {name: moves[name] for name in free}
        region = self.region({n: own for n, own in moves.items() if n not in options["keep"]})
        for option, sign in ("only_up", 1), ("only_down", -1):
            options[option] = self.some(self.numeric, 0.2)
            for name in options[option]:
                onward = sign * (np.array(self.axes[name]) - self.own[name]) > 0
                region = region & (self.along(name, onward) | self.stays[name])
        return options, region

    def draw_goal(self):
        target = pick(self.random, [None, None, *range(self.classes)])
        margin = 0 if self.chance is None else pick(self.random, [0, 0, 0.0731, 0.2137])
        if not margin:
            goal = self.labels != self.label if target is None else self.labels == target
            return {"target": target}, goal
        band, inset = (self.label, -margin) if target is None else (target, margin)
        low, high = [-math.inf, *self.cuts, math.inf][band : band + 2]
        inside = (low + inset <= self.chance) & (self.chance <= high - inset)
        return {"target": target, "margin": margin}, inside != (target is None)

    def distance(self, per_unit, values):
        """From the row, as `Distance` defines it. `values` gives each column's as an array."""
        total = 0
        for name, new in values.items():
            moved = ~same(np.array(new, object), self.own[name]).astype(bool)
            if name not in self.text:
                width = self.domain[name].high - self.domain[name].low or 1
                moved = (
                    np.nan_to_num(np.abs(np.array(new, float) - self.own[name]), nan=width) * moved
                )
                moved = moved * per_unit.get(name, 1 / width)
            else:
                moved = moved * per_unit.get(name, 1)
            total = total + self.along(name, moved)
        return total

    def check_advice(self):
        random, (options, region), (aim, goal) = self.random, self.draw_advice(), self.draw_goal()
        good, kind = region & goal, pick(random, ["count", "cost", "distance"])
        flips = self.family(lambda freed: (good & self.fixing(set(self.features) - freed)).any())
        at_most, size = pick(random, [None, None, 1, 2]), pick(random, ["minimal", "smallest"])
        if kind == "count":
            flip = self.ask("why_not", self.row, size, at_most=at_most, **options, **aim)
            flips.check(flip, size, at_most)
        elif kind == "cost":
            cost = {name: pick(random, [0, 0, 0.5, 2, 7]) for name in self.some(self.features, 0.8)}
            flip = self.ask("why_not", self.row, cost=cost, at_most=at_most, **options, **aim)
            flips.check(flip, "smallest", at_most, lambda own: sum(cost.get(n, 1) for n in own))
            assert not flip.exists or flip.cost == sum(cost.get(n, 1) for n in flip.features)
        else:
            prices = {name: pick(random, [0, 1e-6, 0.5, 3, 1e12]) for name in self.some(self.names)}
            cost = Distance(prices) if prices else "distance"
            flip = self.ask("why_not", self.row, cost=cost, **options, **aim)
            least = np.where(good, self.distance(prices, self.axes), np.inf).min()
            assert flip.lower_bound <= least * (1 + 1e-9)
            assert flip.exists in (None, good.any())
            if flip.exists:
                new = {name: [value] for name, value in self.values_of(flip.row).items()}
                assert flip.cost == pytest.approx(self.distance(prices, new).item())
                # Short numbers overshoot a little.
                slack = 1e-5 * sum(prices.get(name, 1) for name in flip.changes)
                assert flip.guarantee != "smallest" or flip.cost <= least * 1.002 + slack
        assert (flip.status == "impossible") == ("Proved: no" in str(flip))
        if flip.exists:
            self.check_flip(flip, region, goal, near=kind != "distance")

    def check_flip(self, flip, region, goal, near):
        new = self.values_of(flip.row)
        moved = [name for name in self.names if not same(new[name], self.own[name])]
        assert set(moved) == set(flip.changes) == set(flip.conditions)
        assert set(moved) <= {column for name in flip.features for column in self.features[name]}
        assert (
            self.predict(flip.row if np.ndim(flip.row) == 2 else flip.row[None]) == flip.prediction
        )
        others = self.holding(set(self.names) - set(moved))
        # A short number lies between two neighbours on its axis, of which one must be allowed.
        at = others & self.where({name: self.around(name, new[name]) for name in moved})
        assert (at & region & goal).any()
        assert all(new[name] in flip.conditions[name] for name in moved)
        assert all(new[name] in flip.domain[name] for name in moved)
        assert goal[others & self.where(flip.conditions)].all()
        assert region[others & self.where(flip.conditions)].all()
        self.check_printed(str(flip), flip.conditions, new)
        if near and self.effort is None and self.must_finish and len(moved) == 1 and not self.pair:
            (name,) = moved
            if name in self.numeric and not np.isnan([self.own[name], new[name]]).any():
                gaps = self.along(name, np.abs(np.array(self.axes[name]) - self.own[name]))
                nearest = np.nanmin(np.where(others & region & goal, gaps, np.nan))
                # A whole number is preferred where the row's own is one.
                room = (
                    1 if new[name] % 1 == 0 and not flip.domain[name].to_dict().get("whole") else 0
                )
                assert abs(new[name] - self.own[name]) <= nearest * 1.1 + 1e-3 + room

    def around(self, name, value):
        axis = self.axes[name]
        if value != value or value in axis:
            return OneOf(value)
        assert not self.stretched(name).whole
        return OneOf(max(v for v in axis if v < value), min(v for v in axis if v > value))

    def check_audit(self):
        claimed, reasons = self.some(self.features), self.reasons()
        effort = pick(self.random, [None, None, 1, 5])
        (audit,) = self.explainer.audit(self.row, [claimed], effort=effort)["answer"]
        self.check_form(audit, effort is None)
        assert audit.holds in (None, claimed in reasons)
        if audit.holds is not None:
            enough = {*claimed, *audit.add}
            assert enough in reasons
            assert not audit.add_is_minimal or all(enough - {n} not in reasons for n in audit.add)
        columns = [column for name in claimed for column in self.features[name]]
        real = pd.DataFrame(self.X).copy()
        for column in columns:
            real[column] = pd.Series(self.own[column], real.index, real[column].dtype)
        real = real if isinstance(self.X, pd.DataFrame) else real.to_numpy()
        kept = (self.predict(real) == self.label).mean()
        assert audit.share == pytest.approx(kept) or audit.share_rows < len(real)
        if audit.holds is False:
            self.check_witness(audit, self.label, {name: OneOf(self.own[name]) for name in columns})

    def check_witness(self, verdict, label, conditions):
        (row,) = verdict.witness
        assert self.predict(row if np.ndim(row) == 2 else row[None]) != label
        values = self.values_of(row)
        assert all(values[name] in own for name, own in conditions.items())
        if self.observed:
            assert (self.plausible & self.where({n: OneOf(values[n]) for n in self.pair})).any()

    def check_rule(self):
        rule = {name: self.draw_values(name) for name in self.some(self.names, 0.7)}
        rule |= {name: OneOf(self.own[name]) for name in self.some(self.names, 0.3)}
        meant = {name: self.meant(name, own, self.domain[name]) for name, own in rule.items()}
        region = self.seen() & self.where({name: self.domain[name] for name in self.names} | meant)
        if "radius" in self.options or not region.any():
            with pytest.raises(BadInput, match=r"no row to stay near|No observed combination"):
                self.explainer.implies(rule, 0)
            return
        label = pick(self.random, self.labels[region])
        verdict = self.ask("implies", rule, label)
        assert verdict.holds in (None, (self.labels[region] == label).all())
        if verdict.holds is False:
            self.check_witness(verdict, label, rule)

    def run(self, rows=2):
        for _ in range(rows):
            self.choose_row()
            self.check_widened()
            self.check_audit()
            self.check_rule()
            for _ in range(4):
                self.check_advice()
