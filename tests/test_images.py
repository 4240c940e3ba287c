"""Rows with the axes of an image, tensors, patches, and answers with many features."""

import dataclasses
import math
import pickle
from functools import cache

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from small_networks import as_mlp, balanced, draw_layers

from suffice import BadInput, Explainer, Range, patches
from suffice.readers.load import read

SHAPE = (2, 4, 3)
FLAT = np.random.default_rng(0).random((20, math.prod(SHAPE)))
IMAGES = FLAT.reshape(-1, *SHAPE)


@cache
def network(kind="plain"):
    layers = draw_layers(np.random.default_rng(1), [FLAT.shape[1], 3, 1], kind)
    return as_mlp(balanced(layers, FLAT))


def explainer(shape, data=FLAT, kind="plain", **options):
    return Explainer(dataclasses.replace(read(network(kind), data), shape=shape), data, **options)


@pytest.mark.parametrize(
    ("shape", "given"),
    [
        (SHAPE, SHAPE),
        (SHAPE, (24,)),
        ((4, 6, 1), (4, 6)),
        ((1, 4, 6), (4, 6)),
        ((1, 4, 6), (1, 4, 6)),
        (None, SHAPE),
        (None, (4, 6)),
    ],
)
def test_one_row_or_many(shape, given):
    rows, expected = FLAT.reshape(-1, *given), network().predict(FLAT).tolist()
    ours = explainer(shape, rows)
    assert ours.predict(rows).tolist() == expected
    assert ours.predict(rows[3]).tolist() == ours.predict(rows[3:4]).tolist() == expected[3:4]
    assert ours.why(rows[3]).features == ours.why(FLAT[3]).features
    assert ours.explain(rows[:3])["prediction"].tolist() == expected[:3]


@pytest.mark.parametrize(
    ("shape", "given", "words"),
    [
        (SHAPE, (3, 2, 4), "another order"),
        (SHAPE, (5, 3, 2, 4), "another order"),
        ((4, 6), (6, 4), "another order"),
        ((1, 4, 6), (4, 6, 1), "another order"),
        (SHAPE, (8, 3), "flat rows of 24"),
        (SHAPE, (2, 2, *SHAPE), "flat rows of 24"),
        (SHAPE, (23,), "24 columns"),
        (SHAPE, (0, *SHAPE), "empty"),
        (None, (5, 5, 5), "24 values a row"),
        (None, (2, 2, 2, 3), "24 values a row"),
        (None, (5, 5), "24 columns"),
    ],
)
def test_other_axes_are_refused(shape, given, words):
    with pytest.raises(BadInput, match=words):
        explainer(shape).predict(np.zeros(given))


def test_only_networks_take_images():
    model = LogisticRegression().fit(FLAT, np.arange(20) % 2)
    with pytest.raises(BadInput, match="4 dimensions"):
        Explainer(model, IMAGES)
    with pytest.raises(BadInput, match="24 columns"):
        Explainer(model, FLAT).predict(np.zeros((4, 6)))


def test_changed_rows_are_a_batch_of_one():
    ours = explainer(SHAPE, groups=patches(SHAPE, channels="last"))
    batch = ours.explain(IMAGES[:2], "why_not")["answer"]
    for flip in [ours.why_not(IMAGES[0]), ours.why_not(FLAT[0]), *batch]:
        assert flip.row.shape == pickle.loads(pickle.dumps(flip)).row.shape == (1, *SHAPE)
        assert network().predict(flip.row.reshape(1, -1)) == flip.prediction
        assert flip.prediction != flip.original_prediction
    assert ours.is_sufficient([], IMAGES[0]).witness[0].shape == (1, *SHAPE)
    assert {row.shape for row in ours.is_sufficient([]).witness} == {(1, *SHAPE)}
    assert explainer(None).why_not(IMAGES[0]).row.shape == (1, 24)
    assert explainer(None).why_not(FLAT[0]).row.shape == (24,)


@pytest.mark.parametrize("shape", [SHAPE, None])
def test_tensors_come_back_as_tensors(shape):
    torch = pytest.importorskip("torch")
    images = torch.tensor(IMAGES, dtype=torch.float32, requires_grad=True)
    ours = explainer(shape, images, "float32")
    assert ours.predict(list(images)).tolist() == network().predict(FLAT).tolist()
    assert len(ours.predict(images.bfloat16())) == len(images)
    for image in images:
        flip = ours.why_not(image)
        assert (flip.row.shape, flip.row.dtype) == ((1, *SHAPE), torch.float32)
        assert ours.predict(flip.row) == flip.prediction
    assert (images.detach().numpy() == IMAGES.astype(np.float32)).all()


def test_patches():
    assert patches((1, 2)) == {"pixel 0,0": [0], "pixel 0,1": [1]}
    assert patches((3, 5, 6))["pixel 1,2"] == [8, 38, 68]
    assert patches((5, 6, 3))["pixel 1,2"] == [24, 25, 26]
    assert patches((3, 3), 2) == {
        "patch 0-1,0-1": [0, 1, 3, 4],
        "patch 0-1,2": [2, 5],
        "patch 2,0-1": [6, 7],
        "patch 2,2": [8],
    }
    assert list(patches((2, 3), (1, 3))) == ["patch 0,0-2", "patch 1,0-2"]
    for channels, count in [("first", 4), ("last", 2)]:
        groups = patches(SHAPE, 2, channels)
        assert len(groups) == count
        assert sorted(column for own in groups.values() for column in own) == list(range(24))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (((3, 8, 3),), "either end"),
        (((8, 8, 8),), "either end"),
        (((1, 3, 8, 8),), "one image"),
        ((64,), "one image"),
        (((8, 8), 0), "size is 0"),
        (((8, 8), 1.5), "size is 1.5"),
        (((8, 8), 1, "middle"), "channels is"),
    ],
)
def test_patches_refuses(arguments, words):
    with pytest.raises(BadInput, match=words):
        patches(*arguments)


@pytest.mark.parametrize("groups", [None, patches((20, 20), 2)])
def test_long_answers_print_briefly(groups):
    model = LogisticRegression().fit(np.repeat([[0.0], [1.0]], 400, axis=1), [0, 1])
    ours, row = Explainer(model, domain=Range(0, 1), groups=groups), np.ones(400)
    reason = ours.why(row)
    assert len(reason.conditions) >= 200
    assert len(reason.ranked) > 40
    for answer in [reason, ours.why_not(row), ours.is_sufficient([], row), ours.roles(row)]:
        assert "... and" in str(answer)
        assert len(str(answer)) < 1200
    assert ("The features are patch" in str(reason)) == bool(groups)
