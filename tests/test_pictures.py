"""Plots and notebook views, read back from what they draw."""

import io
import math
import pickle
import sys

import matplotlib.pyplot as plt
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reported import FORMULA, MATHS, SCRIPT, TABLE, parse, pipeline, words
from test_images import FLAT, SHAPE
from test_images import explainer as network_explainer

from suffice import BadInput, Explainer, OneOf, Perceptron, Range
from suffice.pictures.tracks import GAP, track

plt.switch_backend("agg")
ROW = TABLE.iloc[[100]]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def explainer():
    return Explainer(pipeline(), TABLE)


def drawn(ax):
    ax.figure.savefig(io.BytesIO(), dpi=30)  # Text that is read as a formula fails only here.
    return " ".join([ax.get_title("left"), ax.get_xlabel(), *(own.get_text() for own in ax.texts)])


def is_on(spans, place):
    return any(start - 1e-9 <= place <= end + 1e-9 for start, end in spans)


@given(
    st.lists(st.floats(allow_nan=False), min_size=5, max_size=5)
    .map(sorted)
    .filter(lambda numbers: math.isfinite(numbers[2]))
)
def test_a_value_lies_on_its_interval_and_that_on_its_domain(numbers):
    least, low, value, high, most = numbers
    line = track("", Range(least, most), Range(low, high), [value])
    assert is_on(line.proved, line.places[0])
    assert is_on(line.ground, line.proved[0][0])
    assert line.proved[0][1] < GAP[0]


def test_categories_and_gaps_have_places_of_their_own():
    domain, proved = OneOf(*"abcd", missing=True), OneOf("b", "d", missing=True)
    line = track("", domain, proved, [*"abcd", None])
    assert [is_on(line.proved, place) for place in line.places] == [False, True, False, True, True]


def test_a_reason_is_drawn_to_scale():
    table = np.array([[0.0, 0], [10, 0], [30, 1], [40, 1]])
    model = type(pipeline()[-1])(max_depth=1).fit(table * [1, 0], [0, 0, 1, 1])
    ax = Explainer(model, table).why(table[2], widen=True).plot()
    ground, held = (own.get_paths()[0].get_extents() for own in ax.collections)
    (dot,) = ax.lines[0].get_xdata()
    assert np.array([held.x0, dot, held.x1]) / ground.x1 == pytest.approx([21 / 40, 0.75, 1])


@pytest.mark.parametrize(
    "ask",
    [
        lambda ours: ours.why(ROW, widen=True),
        lambda ours: ours.why(ROW),
        lambda ours: ours.why(ROW, share=0.99),
        lambda ours: ours.why_not(ROW, keep=[FORMULA]),
        lambda ours: ours.is_sufficient([MATHS], ROW),
        lambda ours: ours.is_biased(MATHS),
        lambda ours: ours.audit(ROW, [MATHS]).answer.iloc[0],
        lambda ours: ours.completions([MATHS], ROW),
        lambda ours: ours.roles(ROW),
    ],
)
def test_names_stay_text_even_after_pickling(explainer, ask):
    answer = pickle.loads(pickle.dumps(ask(explainer)))
    names = [name for name in (SCRIPT, MATHS) if name in str(answer).split("\n")[0]]
    names = names or [name for name in (SCRIPT, MATHS) if name in str(answer)]
    assert names
    plot, html = drawn(answer.plot()).replace("\n", " "), answer._repr_html_()
    view = parse(html)
    assert all(name in plot and name in "".join(view.itertext()) for name in names)
    assert {own.tag for own in view.iter()} <= {"page", "text", "div", "span", "table", "tr", "td"}
    assert all(own == "$" for own in view.itertext() if "$" in own)  # so MathJax finds no pair
    assert words(view).startswith(answer.status)


def test_a_refuted_claim_is_titled_so(explainer):
    assert explainer.is_sufficient([], ROW).plot().get_title("left").startswith("Refuted: ")


def test_a_picture_of_part_of_a_reason_says_so():
    reason = Explainer(Perceptron([1] * 99, -49.5)).why(np.ones(99, int))
    assert "20 more of these 50 columns are not drawn" in drawn(reason.plot())
    assert "20 more of these 50 columns are not drawn" in reason._repr_html_()


@pytest.mark.parametrize(
    ("stated", "shape", "channels"),
    [((4, 6), None, None), ((1, 4, 6), None, None), (None, (6, 4), None), (None, SHAPE, -1)],
)
def test_an_image_shows_the_reasons_pixels_and_the_changed_ones(stated, shape, channels):
    def pixels(features):
        marked = np.isin(np.arange(24), features).reshape(shape or stated).squeeze()
        return marked if channels is None else marked.any(axis=channels)

    ours = network_explainer(stated)
    reason, flip = ours.why(FLAT[0]), ours.why_not(FLAT[0])
    row, tinted = (own.get_array() for own in reason.plot(shape).images)
    assert (~np.isclose(tinted, 0.25 * row + 0.75).all(axis=-1) == pixels(reason.features)).all()
    before, after = (own.get_array() for own in flip.plot(shape).images)
    assert ((before != after).any(axis=-1) == pixels(flip.features)).all()


def test_channels_may_come_first():
    row = np.repeat([1, 0, 0], 30)
    ax = Explainer(Perceptron([1] * 90, -0.5)).why(row).plot((3, 5, 6))
    assert ax.images[0].get_array().tolist() == [[[1, 0, 0]] * 6] * 5


def test_given_axes_are_used(explainer):
    _, (left, right) = plt.subplots(1, 2)
    assert explainer.why(ROW).plot(ax=right) is right
    assert (len(left.texts), len(plt.get_fignums())) == (0, 1)


@pytest.mark.parametrize(
    ("plot", "message"),
    [
        (lambda ours: ours.why().plot(), "no conditions on a row to draw"),
        (lambda ours: ours.why_not(ROW, change=["sex"]).plot(), "no changed row to draw"),
        (lambda ours: ours.is_biased("sex").plot(), "no pair of rows to draw"),
        (lambda ours: ours.why(ROW).plot((3, 3)), "one image of 4 values"),
        (lambda ours: ours.why(ROW).plot(np.ones((2, 2))), "one image of 4 values"),
        (lambda ours: ours.why(ROW).plot(ax="left"), "Give matplotlib Axes"),
    ],
)
def test_what_cannot_be_drawn_is_explained(explainer, plot, message):
    with pytest.raises(BadInput, match=message):
        plot(explainer)
    assert plt.get_fignums() == []


def test_only_plots_need_the_extra(explainer, monkeypatch):
    for name in "matplotlib.pyplot", "jinja2":
        monkeypatch.setitem(sys.modules, name, None)
    assert "<table" in explainer.why(ROW)._repr_html_()
    with pytest.raises(BadInput, match="pip install matplotlib"):
        explainer.why(ROW).plot()
