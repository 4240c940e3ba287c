"""A first tour: fit a forest on real wines, then prove things about one of its predictions."""

from __future__ import annotations

import textwrap

import pandas as pd
from sklearn.datasets import load_wine
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

from suffice.answers.answer import Answer
from suffice.explainer import Explainer

_VARIETIES = {0: "variety A", 1: "variety B", 2: "variety C"}
_TREES = 50
_CLAIMED = 3
_WIDTH = 88


def show_demo() -> None:
    wines, numbers = load_wine(return_X_y=True, as_frame=True)
    known, new, known_labels, new_labels = train_test_split(
        wines, numbers.map(_VARIETIES), random_state=0
    )
    model = RandomForestClassifier(_TREES, max_depth=4, random_state=0).fit(known, known_labels)
    _say(
        f"A laboratory took {wines.shape[1]} measurements of {len(wines)} Italian wines, made from "
        f"{len(_VARIETIES)} varieties of grape. A random forest of {_TREES} trees has just learned "
        f"to tell the variety from {len(known)} of them. It is right about "
        f"{(model.predict(new) == new_labels).sum()} of the other {len(new)}. But why?"
    )

    explainer = Explainer(model, known)
    favourites = list(pd.Series(model.feature_importances_, wines.columns).nlargest(_CLAIMED).index)
    verdicts = explainer.explain(new, "is_sufficient", progress=False, features=favourites)
    refuted = verdicts["status"] == "refuted"
    first = int(refuted.argmax())  # the first wine on which the claim fails
    wine = new.iloc[first]

    _say(f"1. Which measurements decide the prediction for wine {wine.name}?")
    _show(explainer.why(wine, size="smallest"))
    _say("The other columns are free: the proof covers every combination of their values.")

    _say("2. What is the least that would change the model's mind?")
    _show(explainer.why_not(wine, size="smallest"))

    _say(f"3. Are the {_CLAIMED} columns that the model rates as most important enough?")
    _show(verdicts["answer"].iloc[first])
    _say(
        f"The same claim fails on {refuted.sum()} of the {len(new)} new wines. Columns that matter "
        "on average need not settle a given case."
    )

    print("On your own model:")
    print("    in Python     suffice.Explainer(model, X_train).why(row)")
    print("    in a shell    suffice why MODEL DATA --row 0", flush=True)


def _say(paragraph: str) -> None:
    print(textwrap.fill(paragraph, _WIDTH), end="\n\n", flush=True)


def _show(answer: Answer) -> None:
    for line in str(answer).splitlines():
        print(textwrap.fill(line, _WIDTH, initial_indent="    ", subsequent_indent="    "))
    print(f"    ({1000 * answer.seconds:.1f} ms)", end="\n\n", flush=True)
