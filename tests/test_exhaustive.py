"""Every claim of every answer, against the library's own predictions on every cell."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from exhaustive import Space, same
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from small_models import KINDS, Recipe, build, recipes
from zoo import ZOO

from suffice import Explainer, OneOf, Range

MOST_POINTS = 150_000
SETTINGS = st.sets(st.sampled_from(["data", "domain", "radius", "groups"]))
FEWER = settings(max_examples=settings().max_examples // 5)


def pick(random, options):
    return options[random.integers(len(options))]


class Trial:
    """One model under one choice of domain, to which random questions are put."""

    def __init__(self, small, setting):
        self.small, self.random, self.setting = small, small.random, setting
        random, columns = self.random, list(range(small.recipe.columns))
        self.options, self.features = {}, {column: [column] for column in columns}
        if "data" in setting:
            thin = small.X[random.choice(len(small.X), pick(random, [2, 3, 30]))]
            self.options["data"] = thin
        if "domain" in setting:
            self.options["domain"] = {c: self.values(c) for c in columns if random.random() < 0.7}
        if "radius" in setting:
            each = {c: pick(random, [0, 2.0**-23, 0.15, 1, 2.5]) for c in columns[1:]}
            self.options["radius"] = pick(random, [each, 0.5, 2])
        if "groups" in setting and len(columns) > 1:
            group = random.permutation(columns)[:2].tolist()
            self.options["groups"] = {"pair": group}
            self.features = {c: [c] for c in columns if c not in group} | {"pair": group}
        try:
            self.explainer = Explainer(small.model, **self.options)
        except ValueError as error:
            if "every column to one value" not in str(error):
                raise
            reject()

    def values(self, column):
        random = self.random
        numbers = np.sort(random.choice(self.small.probes[column], pick(random, [1, 2, 4, 6])))
        missing = self.small.takes_missing and random.random() < 0.4
        low, high = numbers[0], numbers[-1]
        return pick(
            random,
            [
                OneOf(*numbers, missing=missing),
                Range(low, high, missing=missing),
                Range(low, None, missing=missing),
                Range(low, np.ceil(high), whole=True, missing=missing),
                Range(missing=missing),
            ],
        )

    def row(self):
        """A training row, with some values moved onto or beside a threshold, or blanked."""
        small, random = self.small, self.random
        row = pick(random, small.X).copy()
        for column in range(len(row)):
            if (stated := self.options.get("domain", {}).get(column)) is not None:
                row[column] = pick(random, small.candidates(column, stated, math.nan))
            elif random.random() < 0.4:
                row[column] = pick(random, small.probes[column])
            elif small.takes_missing and random.random() < 0.1:
                row[column] = np.nan
        return row

    def space(self, row, domain, blanks=True):
        """The points of an answer's domain, once that is seen to be the one that was asked for."""
        candidates = []
        for column, own in enumerate(row):
            assert own in domain[column]
            self.check_domain(column, own, domain[column], blanks)
            candidates.append(self.small.candidates(column, domain[column], own))
        if math.prod(map(len, candidates)) > MOST_POINTS:
            reject()
        return Space(self.small.predict, candidates, self.features)

    def check_domain(self, column, own, got, blanks):
        small, radius = self.small, self.options.get("radius")
        radius = radius.get(column) if isinstance(radius, dict) else radius
        stated, data = self.options.get("domain", {}).get(column), self.options.get("data")
        probes = small.probes[column][np.abs(small.probes[column]) < 1e38]
        if stated is not None:
            inside, missing = np.array([x in stated for x in probes]), stated.missing
        elif data is None:
            inside, missing = np.ones(len(probes), bool), False
        else:
            seen = np.append(data[:, column], own)
            missing, seen = np.isnan(seen).any(), seen[~np.isnan(seen)]
            whole = (seen % 1 == 0).all()
            inside = (seen.min(initial=np.inf) <= probes) & (probes <= seen.max(initial=-np.inf))
            inside &= (probes % 1 == 0) | ~whole
        if radius is not None:
            near = (own - radius <= probes) & (probes <= own + radius)
            inside, missing = inside & near, False
            assert not any(x in got for x in probes[~near])
        assert got.missing == bool(math.isnan(own) or (missing and blanks))
        assert all(x in got for x in probes[inside])
        assert stated is None or not any(x in got for x in probes[~inside])

    def check_changed(self, row, changed, answer, free, prediction):
        assert self.small.predict(changed)[0] == prediction
        moved = set(np.flatnonzero(~same(row, changed)).tolist())
        assert moved <= {column for name in free for column in self.features[name]}
        for column, value in enumerate(changed):
            assert value in answer.domain[column]
            assert column in moved or value.tobytes() == row[column].tobytes()

    def ask(self, query, *arguments, effort, **options):
        """Without a limit it must finish, and with one it must repeat."""
        call = getattr(self.explainer, query)
        answer = call(*arguments, effort=effort, time_limit=None, **options)
        if effort is not None:
            again = call(*arguments, effort=effort, **options)
            assert answer.to_dict() | {"seconds": 0} == again.to_dict() | {"seconds": 0}
        elif not self.softmax_can_merge():
            assert answer.complete
        assert str(answer)
        return answer

    def softmax_can_merge(self):
        """Where it merges unequal scores, the winner turns on them all, and may stay unknown."""
        recipe = self.small.recipe
        votes = recipe.kind in ("tree", "forest", "extra_trees", "bagging")
        exact = recipe.leaves == "constant" or (recipe.leaves == "whole" and "boost" in recipe.kind)
        exact = exact and recipe.kind not in ("adaboost", "xgboost_dart")
        return recipe.classes > 2 and not votes and not exact

    def variants(self):
        random, names = self.random, list(self.features)
        order = [names[i] for i in random.permutation(len(names))]
        at_most, size = int(random.integers(len(names) + 1)), pick(random, ["minimal", "smallest"])
        yield {}, None
        yield {"size": "smallest"}, None
        yield {"order": order}, None
        yield {"size": size, "at_most": at_most}, None
        for options in {"size": size}, {"size": size, "at_most": at_most}, {"order": order}:
            yield options, pick(random, [0, 1, 2, 3, 5, 8, 13, 30])

    def check_set(self, family, answer, options, effort):
        family.check(answer, options.get("size", "minimal"), options.get("at_most"))
        if "order" in options and effort is None and answer.exists and not self.softmax_can_merge():
            assert set(answer.features) == family.greedy(options["order"])

    def check_reasons(self, row):
        space = self.space(row, self.explainer.why(row, effort=0).domain)
        reasons, label = space.reasons(row), space.label(row)
        assert (self.explainer.predict(space.points[:2000]) == space.labels[:2000]).all()
        for options, effort in self.variants():
            answer = self.ask("why", row, effort=effort, **options)
            assert answer.prediction == label
            self.check_set(reasons, answer, options, effort)
        for i in self.random.permutation(len(reasons.subsets))[:16]:
            held, effort = reasons.subsets[i], pick(self.random, [None, None, None, 1, 3])
            verdict = self.ask("is_sufficient", held, row, effort=effort)
            assert verdict.holds in (None, held in reasons)
            assert (verdict.witness is not None) == (verdict.holds is False)
            if verdict.witness:
                free, prediction = set(self.features) - held, verdict.witness_prediction
                assert prediction != label
                self.check_changed(row, verdict.witness[0], verdict, free, prediction)

    def check_contrasts(self, row):
        blanks = self.random.random() < 0.5
        domain = self.explainer.why_not(row, allow_missing=blanks, effort=0).domain
        space = self.space(row, domain, blanks)
        for target in None, int(self.random.integers(self.small.recipe.classes)):
            contrasts = space.contrasts(row, target)
            for options, effort in self.variants():
                answer = self.ask(
                    "why_not", row, target=target, allow_missing=blanks, effort=effort, **options
                )
                self.check_set(contrasts, answer, options, effort)
                if answer.exists:
                    found = answer.prediction
                    assert found != space.label(row) if target is None else found == target
                    self.check_changed(row, answer.row, answer, answer.features, found)

    def run(self, rows=2):
        for _ in range(rows):
            row = self.row()
            self.check_reasons(row)
            self.check_contrasts(row)


def fitted(recipe):
    try:
        return build(recipe)
    except ValueError as error:
        if "worse than random" not in str(error):  # AdaBoost gives up on such a first tree.
            raise
        reject()


@pytest.mark.parametrize("kind", KINDS)
@given(data=st.data(), setting=SETTINGS)
def test_answers_are_true(kind, data, setting):
    Trial(fitted(data.draw(recipes(kind))), setting).run()


@pytest.mark.parametrize("kind", ["forest", "xgboost", "lightgbm_zero", "catboost"])
@FEWER
@given(data=st.data(), setting=SETTINGS)
def test_answers_are_true_of_trees_with_hundreds_of_leaves(kind, data, setting):
    recipe = replace(data.draw(recipes(kind)), columns=5, depth=9, rows=1200, pool="whole")
    Trial(build(replace(recipe, trees=min(recipe.trees, 4))), setting).run()


@pytest.mark.parametrize("kind", ["forest", "extra_trees", "xgboost", "lightgbm"])
@FEWER
@given(data=st.data(), setting=SETTINGS)
def test_answers_are_true_where_the_search_is_deep(kind, data, setting):
    recipe = replace(data.draw(recipes(kind)), columns=9, rows=300, pool="bits", gaps=False)
    leaves = "fitted" if recipe.leaves in ("tiny", "huge", "constant") else recipe.leaves
    recipe = replace(recipe, trees=24, depth=3, leaves=leaves)
    Trial(build(recipe), setting - {"domain"} | {"data"}).run()


@pytest.mark.parametrize("kind", ["forest", "xgboost", "lightgbm", "histogram"])
@FEWER
@given(data=st.data(), setting=st.sets(st.just("groups")))
def test_answers_are_true_where_a_flip_takes_many_columns(kind, data, setting):
    recipe = replace(data.draw(recipes(kind)), columns=9, depth=7, rows=900, pool="bits")
    trial = Trial(build(replace(recipe, gaps=False, leaves="fitted", smooth=True)), setting)
    for row in *trial.small.X[:2], trial.row():  # The first two are opposite corners.
        trial.check_reasons(row)
        trial.check_contrasts(row)


@pytest.mark.parametrize("kind", ["boosting", "histogram"])
@pytest.mark.parametrize("seed", range(4))
def test_leaves_far_smaller_than_the_others_still_decide(kind, seed):
    Trial(build(Recipe(kind, trees=2, leaves="dwarfed", seed=seed)), set()).run(rows=4)


@pytest.mark.parametrize("kind", ["forest", "boosting", "xgboost", "lightgbm", "catboost"])
def test_the_edited_models_do_tie(kind):
    small = build(Recipe(kind, leaves="whole"))
    assert 0 < (small.model.predict_proba(small.X)[:, 1] == 0.5).mean() < 1


def test_a_third_class_that_division_merges_with_a_tie_wins():
    small = build(Recipe("forest", classes=3, trees=6, pool="bits"))
    # Class 0 falls one float short of the others, and dividing by six closes the gap.
    sums = [np.nextafter(2, 0), 2, 2]
    for i, tree in enumerate(small.model.estimators_):
        tree.tree_.value[:] = sums if i == 0 else 0
    assert small.predict(small.X[0]) == 0
    Trial(small, set()).run()


def test_the_large_trees_do_need_several_words():
    small = build(Recipe("forest", columns=5, depth=9, rows=1200))
    assert max(tree.get_n_leaves() for tree in small.model.estimators_) > 128


@pytest.mark.parametrize("name", ZOO)
def test_answers_hold_on_real_tables(name):
    model, X = ZOO[name](1)
    explainer, values, random = Explainer(model, X), np.array(X, float), np.random.default_rng(0)
    names = list(explainer.columns)

    def predict(rows):
        rows = pd.DataFrame(rows, columns=X.columns) if isinstance(X, pd.DataFrame) else rows
        return np.ravel(model.predict(rows))

    labels = predict(values)
    assert (explainer.predict(X) == labels).all()
    for size in "minimal", "smallest":
        reasons = explainer.explain(X[:6], size=size, effort=20_000)["answer"]
        for row, label, reason in zip(values, labels, reasons, strict=False):
            completions, held = random.permuted(values, axis=0), np.isin(names, reason.features)
            completions[:, held] = row[held]
            assert reason.prediction == label
            assert (predict(completions) == label).all()
        flips = explainer.explain(X[:6], "why_not", size=size, time_limit=None)["answer"]
        changed = np.array([np.ravel(flip.row) for flip in flips], float)
        assert (predict(changed) != labels[:6]).all()
        for row, new, flip, reason in zip(values, changed, flips, reasons, strict=False):
            assert np.array_equal(~same(row, new), np.isin(names, flip.features))
            assert set(flip.features) & set(reason.features)
