"""Networks from scikit-learn, torch and ONNX are copied faithfully, or refused by name."""

import pickle
from itertools import product

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
import torch_nets
import zoo
from onnx import TensorProto, helper, numpy_helper
from skl2onnx import to_onnx
from sklearn.datasets import load_iris
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from small_networks import least
from torch import nn
from torch_nets import Calling, run

from suffice import BadInput, Explainer, Range, UnsupportedModel
from suffice.readers.copy import Copy
from suffice.readers.load import read

pytestmark = pytest.mark.filterwarnings("ignore")
UNIT = Range(-1, 1)


def rows_of(shape, count=60):
    return np.random.default_rng(1).uniform(-1, 1, (count, *shape)).astype(np.float32)


def flat(rows):
    return rows.reshape(len(rows), -1).astype(np.float64)


def exported(net, shape, path, **options):
    torch.onnx.export(net, (torch.zeros(1, *shape),), path, dynamo=False, **options)
    return path


def assert_agrees(model, rows, expected, **options):
    explainer = Explainer(model, domain=UNIT, **options)
    assert explainer.predict(flat(rows)).tolist() == expected.argmax(axis=1).tolist()
    scores = Copy(read(model, **options)).model.scores(flat(rows))
    if np.allclose(expected.sum(axis=1), 1):
        expected = np.log(expected)
    assert np.allclose(np.diff(scores), np.diff(expected), atol=1e-4)


@pytest.mark.parametrize("name", torch_nets.NAMES)
def test_torch_layers_are_copied(name):
    net, shape = torch_nets.build(name)
    assert_agrees(net, rows_of(shape), run(net, rows_of(shape)), shape=shape)


@pytest.mark.parametrize("name", [own for own in torch_nets.NAMES if own != "adaptive"])
@pytest.mark.parametrize("opset", [11, 20])
def test_torch_exports_are_copied(name, opset, tmp_path):
    net, shape = torch_nets.build(name)
    options = {"input_names": ["x"], "dynamic_axes": {"x": {0: "rows"}}} if opset > 11 else {}
    path = exported(net, shape, tmp_path / "net.onnx", opset_version=opset, **options)
    assert_agrees(path, rows_of(shape), run(net, rows_of(shape)))


def keras_like():
    """Channels last, automatic padding, and each bias as a node of its own."""
    random = np.random.default_rng(0)
    sizes = {"k": (3, 2, 2, 3), "w": (12, 3), "b": (3,)}
    weights = {name: random.normal(size=own).astype(np.float32) for name, own in sizes.items()}
    weights["flat"] = np.array([-1, 12])
    nodes = [
        helper.make_node("Transpose", ["x"], ["a"], perm=[0, 3, 1, 2]),
        helper.make_node("Conv", ["a", "k"], ["c"], auto_pad="SAME_UPPER", strides=[1, 2]),
        helper.make_node("LeakyRelu", ["c"], ["d"], alpha=0.3),
        helper.make_node(
            "AveragePool", ["d"], ["e"], auto_pad="SAME_LOWER", kernel_shape=[2, 2], strides=[2, 2]
        ),
        helper.make_node("Transpose", ["e"], ["f"], perm=[0, 2, 3, 1]),
        helper.make_node("Reshape", ["f", "flat"], ["g"]),
        helper.make_node("MatMul", ["g", "w"], ["h"]),
        helper.make_node("Add", ["b", "h"], ["i"]),
        helper.make_node("Softmax", ["i"], ["y"]),
    ]
    graph = helper.make_graph(
        nodes,
        "net",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, ["rows", 3, 6, 2])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, ["rows", 3])],
        [numpy_helper.from_array(own, name) for name, own in weights.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 9)], ir_version=4)


def test_a_channels_last_graph_is_copied_with_its_weights_beside_it(tmp_path):
    model, rows = keras_like(), rows_of((3, 6, 2))
    expected = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": rows})[0]
    assert_agrees(model, rows, expected)
    onnx.save(model, tmp_path / "net.onnx", save_as_external_data=True, size_threshold=0)
    assert_agrees(tmp_path / "net.onnx", rows, expected)


@pytest.mark.parametrize("labels", [["a", "b", "c"], [7, 3, 3], ["no", "yes", "no"]])
@pytest.mark.parametrize("scaler", [StandardScaler, MinMaxScaler])
def test_skl2onnx_classifiers_keep_their_labels(labels, scaler):
    X, y = load_iris(return_X_y=True)
    net = MLPClassifier((6,), learning_rate_init=0.05, max_iter=60, random_state=0)
    model = make_pipeline(scaler(), net).fit(X, np.array(labels)[y])
    explainer = Explainer(to_onnx(model, X[:1].astype(np.float32)), X)
    assert explainer.predict(X).tolist() == model.predict(X).tolist()
    flip = pickle.loads(pickle.dumps(explainer)).why_not(X[0])
    assert model.predict([np.ravel(flip.row)]) != model.predict(X[:1])


def test_a_skl2onnx_regressor_is_copied():
    X, y = load_iris(return_X_y=True)
    model = MLPRegressor(hidden_layer_sizes=(6,), max_iter=30, random_state=0).fit(X, y)
    explainer = Explainer(to_onnx(model, X[:1].astype(np.float32)), X, tolerance=0.5)
    assert np.allclose(explainer.predict(X), model.predict(X), atol=1e-4)


@pytest.mark.parametrize("name", zoo.NETS)
def test_scikit_learn_networks_predict_and_flip_as_the_model_does(name):
    model, X = zoo.NETS[name](0)
    explainer = Explainer(model, X)
    assert explainer.predict(X).tolist() == model.predict(X).tolist()
    flip = explainer.why_not(X[:1])
    assert flip.complete
    changed = flip.row[None] if isinstance(X, np.ndarray) else flip.row
    assert model.predict(changed) != model.predict(X[:1])


@pytest.mark.parametrize("as_file", [False, True])
def test_one_output_needs_a_threshold_and_its_flip_is_real(as_file, tmp_path):
    torch.manual_seed(0)
    net = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 1), nn.Sigmoid())
    model, rows = exported(net, (4,), tmp_path / "net.onnx") if as_file else net, rows_of((4,))
    with pytest.raises(BadInput, match="threshold"):
        Explainer(model, domain=UNIT)
    cut = float(run(net, rows).mean())
    explainer = Explainer(model, domain=UNIT, threshold=cut)
    above = run(net, rows)[:, 0] >= cut
    assert explainer.predict(rows).tolist() == above.astype(int).tolist()
    changed = np.reshape(explainer.why_not(rows[0]).row, (1, 4))
    assert (run(net, changed)[0, 0] >= cut) != above[0]


def test_later_training_leaves_the_explainer_alone():
    net, shape = torch_nets.build("dense")
    copy, before = Copy(read(net)), run(net, rows_of(shape))
    nn.init.zeros_(net[0].weight)
    assert np.allclose(copy.scores(flat(rows_of(shape))), before, atol=1e-6)


@pytest.mark.parametrize(
    ("function", "named"),
    [
        (torch.tanh, "tanh"),
        (nn.GELU(), "gelu"),
        (nn.LayerNorm(4), "layer_norm"),
        (lambda x: x + x.relu(), "skip connection"),
        (lambda x: x * x, "mul"),
        (lambda x: 1 / x, "division"),
        (lambda x: x.sigmoid() * 2, "sigmoid"),
        (lambda x: x.softmax(1) * 2, "softmax before its end"),
        (lambda x: x.softmax(1)[:, :2], "softmax before its end"),
        (lambda x: x.softmax(0), "axis"),
        (lambda x: -x if x[0, 0] > 1e6 else x, "gt"),
        (lambda x: torch.from_numpy(x.numpy()), "numpy"),
        (lambda x: x.half().float(), "half"),
        (lambda x: x.to(torch.int64).float(), "dtype"),
        (lambda x: torch.div(x, 2, rounding_mode="floor"), "rounding_mode"),
        (lambda x: (x, x), "one tensor"),
        (nn.LeakyReLU(-0.5), "slope"),
        (lambda x: x.clamp(0, 1e9), "clamp"),
        (lambda x: x.clamp(min=-1e9), "clamp"),
        (lambda x: torch.prelu(x, torch.arange(4) / 4), "several slopes"),
    ],
)
def test_any_other_torch_step_is_refused_by_name(function, named):
    with pytest.raises(UnsupportedModel, match=named):
        read(Calling(function).eval())


@pytest.mark.parametrize(
    ("function", "named"),
    [
        (torch.tanh, "Tanh"),
        (nn.ReLU6(), "Clip"),
        (lambda x: x + x.relu(), "skip connection"),
        (lambda x: x.softmax(1) * 2, "softmax before its end"),
        (lambda x: x.half().float(), "Cast"),
        (lambda x: (x, x.relu()), "not its last step"),
    ],
)
def test_any_other_onnx_node_is_refused_by_name(function, named, tmp_path):
    with pytest.raises(UnsupportedModel, match=named):
        read(exported(Calling(function).eval(), (4,), tmp_path / "net.onnx"))


@pytest.mark.parametrize("name", ["dense", "leaky"])
def test_a_network_in_training_is_refused(name):
    with pytest.raises(BadInput, match=r"eval\(\)"):
        read(torch_nets.build(name)[0].train())


def test_a_convolution_asks_for_the_shape_of_a_row():
    net, shape = torch_nets.build("strided")
    for wrong in None, (2, 9, 9), (0, 1), "big":
        with pytest.raises(BadInput, match="one row"):
            read(net, shape=wrong)
    assert read(net, rows_of(shape)).shape == shape


def test_a_cut_off_onnx_file_is_called_damaged(tmp_path):
    whole = keras_like().SerializeToString()
    for length in 2, len(whole) // 2, len(whole) - 6:
        (tmp_path / "net.onnx").write_bytes(whole[:length])
        with pytest.raises(BadInput, match="damaged"):
            read(tmp_path / "net.onnx")


def wide_layer(weights):
    net = nn.Linear(len(weights), 1, bias=False)
    net.weight.data = torch.tensor(np.array([weights], np.float32))
    return Copy(read(net)).model


def test_the_error_of_a_wide_layer_covers_the_worst_order_and_little_more():
    """Each small term is lost against the first, and the last one cancels that."""
    terms = np.array([1.0, *[2.0**-24] * 998, -1.0], np.float32)
    lost = terms.astype(float).sum() - np.cumsum(terms)[-1]
    assert lost < wide_layer(terms).error(np.ones((1, 1000)))[0] < 1.1 * lost


@pytest.mark.parametrize("seed", range(5))
def test_the_error_of_a_box_covers_that_of_its_rows(seed):
    random = np.random.default_rng(seed)
    model, (below, above) = wide_layer(random.normal(size=50)), random.random((2, 50))
    rows = np.where(random.random((200, 50)) < 0.5, -below, above)
    rows[0] = np.where(model.layers[0].weights[0] > 0, above, -below)
    assert (model.error(rows) <= model.first_error(below, above) * (1 + 1e-12)).all()


def test_a_wide_float32_network_has_reasons_that_are_proved_minimal():
    torch.manual_seed(0)
    net = nn.Sequential(nn.Linear(784, 10), nn.ReLU(), nn.Linear(10, 4))
    explainer = Explainer(net, domain=Range(0, 1), radius=0.05)
    reasons = [explainer.why(row) for row in np.abs(rows_of((784,), 7)[1:]) ** 8]
    assert sum(reason.complete and len(reason.features) > 100 for reason in reasons) >= 5


@pytest.mark.parametrize("effort", [300, 3000])
def test_other_orders_claim_nothing_false_at_any_effort(effort):
    """The first orders of this row end within the rounding band."""
    torch.manual_seed(0)
    net = nn.Sequential(nn.Linear(784, 10), nn.ReLU(), nn.Linear(10, 4))
    row = np.abs(rows_of((784,), 1)[0]) ** 8
    reason = Explainer(net, domain=Range(0, 1), radius=0.05).why(row, effort=effort)
    layers = [[own.detach().double().numpy().T for own in net[i].parameters()] for i in (0, 2)]
    label = run(net, row).argmax()
    leads = np.delete(np.eye(4)[label] - np.eye(4), label, axis=0)
    (first, _), (last, _) = layers
    low, high = (np.clip(row + move, 0, 1) for move in (-0.05, 0.05))
    held = np.isin(np.arange(784), reason.features)

    def forced_by(held):
        box = np.where(held, row, low), np.where(held, row, high)
        return all(least(layers, *box, lead) > 0 for lead in leads)

    assert forced_by(held)
    assert reason.complete == (not reason.undecided)
    # The worst corner for each way that the neurons can be on shows most features to be needed.
    needed = set(reason.features) - set(reason.undecided)
    slopes = np.vstack([np.array([*product((0, 1), repeat=10)]) * (last @ own) for own in leads])
    corners = np.where(slopes @ first.T > 0, low, high)
    points = np.where(held, row, corners)
    scores = run(net, points)
    margins = scores[:, label] - np.delete(scores, label, axis=1).max(axis=1)
    nearest = margins.argsort()[:200]
    for feature in needed:
        moved = points[nearest]
        moved[:, feature] = corners[nearest, feature]
        if (run(net, moved).argmax(axis=1) == label).all():
            assert not forced_by(held & (np.arange(784) != feature))


def test_a_file_that_torch_saved_is_refused_with_the_way_out(tmp_path):
    torch.save(nn.Linear(2, 2), tmp_path / "net.pt")
    with pytest.raises(UnsupportedModel, match="export it to ONNX"):
        read(tmp_path / "net.pt")


@pytest.mark.parametrize("as_file", [False, True])
@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.clamp(min=0) - torch.arange(4).type_as(x) / 9,
        lambda x: -x.view(-1, 2, 2).sum(axis=1),
        lambda x: torch.dropout(x, 0.5, False),
        lambda x: x.cuda() if x.is_cuda else x.type_as(torch.ones(1)),
        nn.PReLU(),
    ],
)
def test_other_spellings_of_a_layer_are_copied(function, as_file, tmp_path):
    torch.manual_seed(0)
    net, rows = Calling(function).eval(), rows_of((4,))
    model = exported(net, (4,), tmp_path / "net.onnx") if as_file else net
    assert_agrees(model, rows, np.vstack([run(net, row[None]) for row in rows]))


def test_a_hook_may_keep_a_copy_of_what_it_sees():
    (net, shape), kept = torch_nets.build("dense"), []
    for layer in net:
        layer.register_forward_hook(lambda _, __, output: kept.append(output.detach().clone()))
    assert_agrees(net, rows_of(shape), run(net, rows_of(shape)))


def test_a_copy_from_before_a_step_in_place_is_a_second_path():
    with pytest.raises(UnsupportedModel, match="second path"):
        read(Calling(lambda x: (x.clone(), x.relu_())[0] * 2))


def test_a_network_that_seldom_takes_another_path_at_random_is_refused():
    with pytest.raises(BadInput, match="random numbers"):
        read(Calling(lambda x: -x if torch.rand(1) < 1e-5 else x))


def test_rows_of_the_wrong_shape_are_not_read_as_more_classes():
    with pytest.raises(BadInput, match="one score for each class"):
        read(torch_nets.build("pruned")[0], rows_of((3, 4)))


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_the_scale_of_bare_scores_changes_no_reason(scale):
    net = nn.Sequential(nn.Linear(3, 2, bias=False), nn.ReLU(), nn.Linear(2, 2, bias=False))
    net[0].weight.data = scale * torch.tensor([[4.0, -1.0, 0.0], [0.0, 1.0, 1.0]])
    net[2].weight.data = torch.eye(2)
    reason = Explainer(net, domain=Range(0, 1)).why([0.9, 0.5, 0.5], time_limit=2)
    assert (reason.features, reason.complete) == ((0,), True)


@pytest.mark.parametrize("pick", [np.s_[:], np.s_[0], np.s_[:, 0], np.s_[0, 0]])
def test_the_first_row_shows_a_convolution_its_shape(pick):
    torch.manual_seed(0)
    net = nn.Sequential(nn.Conv2d(1, 2, 2), nn.ReLU(), nn.Flatten(), nn.Linear(12, 3, bias=False))
    rows, explainer = rows_of((1, 3, 4)), Explainer(net, domain=UNIT)
    for too_early in explainer.why, lambda: explainer.columns:
        with pytest.raises(BadInput, match="shape="):
            too_early()
    predicted = explainer.predict(rows[pick]).tolist()
    assert predicted == run(net, rows).argmax(axis=1).tolist()[: len(predicted)]
    assert len(pickle.loads(pickle.dumps(explainer)).columns) == 12


def test_max_pooling_is_refused_before_any_row_is_given():
    with pytest.raises(UnsupportedModel, match="MaxPool2d"):
        Explainer(nn.Sequential(nn.Conv2d(1, 2, 2), nn.MaxPool2d(2)), domain=UNIT)


class Prepared(nn.Module):
    def __init__(self, prepare):
        super().__init__()
        self.prepare, self.last = prepare, nn.Linear(9, 3)

    def forward(self, x):
        return self.last(self.prepare(x).reshape(-1, 9))


@pytest.mark.parametrize(
    "prepare", [lambda x: x.transpose(-1, -2), lambda x: x[:, [2, 1, 0]] if x.dim() == 3 else x]
)
def test_a_module_that_was_read_flat_refuses_images_that_it_treats_otherwise(prepare):
    net, rows = Prepared(prepare), rows_of((3, 3))
    with pytest.raises(BadInput, match=r"shape=\(3, 3\)"):
        Explainer(net, domain=UNIT).predict(rows)
    assert_agrees(net, rows, run(net, rows), shape=(3, 3))


def clamped_if_possible(x):
    try:
        return x.clamp(max=1e30)
    except Exception:
        return x


@pytest.mark.parametrize(
    ("prepare", "named"),
    [(clamped_if_possible, "clamp"), (lambda x: x + (torch.rand(1) < 1e-6), "random")],
)
def test_steps_that_the_self_check_would_miss_are_refused(prepare, named):
    with pytest.raises((UnsupportedModel, BadInput), match=named):
        read(Prepared(prepare))


def test_a_skl2onnx_regressor_of_several_targets_is_no_classifier():
    X = load_iris().data.astype(np.float32)
    model = MLPRegressor(hidden_layer_sizes=(3,), max_iter=2).fit(X, X[:, :2])
    with pytest.raises(UnsupportedModel, match="target"):
        read(to_onnx(model, X[:1]))


def test_a_graph_that_onnxruntime_rejects_is_a_clear_error():
    model = keras_like()
    model.graph.output[0].type.tensor_type.elem_type = TensorProto.INT64
    with pytest.raises(BadInput, match="onnxruntime cannot run"):
        Explainer(model, domain=UNIT)
