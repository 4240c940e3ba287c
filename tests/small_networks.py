"""Networks with chosen weights, and an exact method for them that shares nothing with ours."""

import warnings
from itertools import pairwise

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from sklearn.neural_network import MLPClassifier, MLPRegressor

WEIGHTS = ["plain", "ties", "tiny", "huge", "uneven", "float32", "dead"]


def draw_layers(random, widths, kind="plain"):
    """Pairs of weights (inputs, outputs) and a bias."""
    shapes = list(pairwise(widths))
    if kind == "ties":
        return [
            (random.integers(-2, 3, shape) * 1.0, random.integers(-1, 2, shape[1]) * 1.0)
            for shape in shapes
        ]
    layers, scale = [], 1.0
    for at, shape in enumerate(shapes):
        weights, bias = random.normal(size=shape), random.normal(0, 0.5, shape[1])
        factor = {"tiny": 1e-6 if at == 0 else 1.0, "huge": 1e6, "uneven": (1e-6, 1e6)[at % 2]}
        scale *= (factor := factor.get(kind, 1.0))
        if kind == "dead":
            weights *= random.random(shape) < 0.5
            bias *= random.random(shape[1]) < 0.5
        dtype = np.float32 if kind == "float32" else np.float64
        layers.append(((weights * factor).astype(dtype), (bias * scale).astype(dtype)))
    return layers


def scores_of(layers, rows, leak=0.0):
    for weights, bias in layers[:-1]:
        rows = rows @ weights + bias
        rows = np.where(rows > 0, rows, leak * rows)
    return rows @ layers[-1][0] + layers[-1][1]


def balanced(layers, rows, leak=0.0):
    """With a last bias that gives every class some of the rows."""
    weights, bias = layers[-1]
    middle = scores_of(layers, rows, leak).mean(axis=0)
    middle = np.round(middle) if (weights % 1 == 0).all() and abs(middle).max() < 99 else middle
    return [*layers[:-1], (weights, (bias - middle).astype(bias.dtype))]


def as_mlp(layers, regressor=False):
    hidden, outputs = [len(bias) for _, bias in layers[:-1]], len(layers[-1][1])
    model = (MLPRegressor if regressor else MLPClassifier)(hidden_layer_sizes=hidden, max_iter=1)
    X = np.zeros((outputs + 1, len(layers[0][0])), layers[0][0].dtype)
    with warnings.catch_warnings(action="ignore"):
        model.fit(X, np.arange(len(X)) % max(outputs, 2))
    model.coefs_, model.intercepts_ = map(list, zip(*layers, strict=True))
    return model


def least(layers, low, high, signs, whole=False, leak=0.0, origin=None):
    """The least `signs @ scores` in a box, by a big-M program, for weights of about size 1.

    With an `origin`, the least L1 distance from it at which that sum is not positive.
    """
    count, neurons = len(low), sum(len(bias) for _, bias in layers[:-1])
    unit = np.eye(2 * count + 2 * neurons + 1)  # inputs, distances, (ReLU, switch)s, the number 1
    values, reach, rows, at = unit[:count], np.maximum(abs(low), abs(high)), [], 2 * count
    for weights, bias in layers[:-1]:
        z, reach = weights.T @ values + np.outer(bias, unit[-1]), reach @ abs(weights) + abs(bias)
        y, on = unit[at : at + 2 * len(bias) : 2], unit[at + 1 : at + 2 * len(bias) : 2]
        rows += [y - z, reach[:, None] * on - y, z + reach[:, None] * (unit[-1] - on) - y]
        values, at = leak * z + (1 - leak) * y, at + 2 * len(bias)
        reach = reach * max(1, abs(leak))
    cost = signs @ (layers[-1][0].T @ values + np.outer(layers[-1][1], unit[-1]))
    if origin is not None:
        moves, distances = unit[:count] - np.outer(origin, unit[-1]), unit[count : 2 * count]
        rows, cost = [*rows, -cost, distances - moves, distances + moves], distances.sum(axis=0)
    found = milp(
        cost,
        constraints=LinearConstraint(np.vstack([unit[-1], *rows]), 0, np.inf),
        integrality=[*np.broadcast_to(whole, count), *[0] * count, *[0, 1] * neurons, 0],
        bounds=Bounds(
            [*low, *[0] * (count + 2 * neurons), 1],
            [*high, *[np.inf] * count, *[np.inf, 1] * neurons, 1],
        ),
        options={"mip_rel_gap": 0},
    )
    return found.fun if found.success else np.inf
