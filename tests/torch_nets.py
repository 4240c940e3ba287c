"""Small torch networks of every supported layer. `build(name)` gives one, and its row's shape."""

import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils import prune


class Handwritten(nn.Module):
    def __init__(self):
        super().__init__()
        self.last, self.conv = nn.Linear(12, 3), nn.Conv2d(2, 3, 3, padding=1)
        self.register_buffer("centre", torch.tensor([0.5, 0.25]).view(2, 1, 1))

    def forward(self, x):
        x = (x.permute(0, 3, 1, 2) - self.centre) / 0.3
        x = F.avg_pool2d(F.relu(self.conv(x), inplace=True), 2)
        x = F.dropout(x.reshape(x.size(0), -1), 0.5, self.training)
        return F.log_softmax(1 - 2 * self.last(x), dim=1)


class Calling(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.first, self.function = nn.Linear(4, 4), function

    def forward(self, x):
        return self.function(self.first(x))


def _pruned():
    net = nn.Sequential(nn.Linear(4, 6), nn.ReLU(), nn.Linear(6, 2))
    prune.l1_unstructured(net[0], "weight", 0.5)
    return net


def _chain(*layers):
    return nn.Sequential(*layers, nn.Flatten(), nn.LazyLinear(3))


_BUILDERS = {
    "dense": lambda: (_chain(nn.Linear(4, 6), nn.ReLU(), nn.Dropout(), nn.Linear(6, 5)), (4,)),
    "leaky": lambda: (_chain(nn.Linear(4, 6), nn.BatchNorm1d(6), nn.LeakyReLU(0.1)), (4,)),
    "softmax": lambda: (_chain(nn.Linear(4, 6), nn.ReLU()).append(nn.Softmax(1)), (4,)),
    "pruned": lambda: (_pruned(), (4,)),
    "handwritten": lambda: (Handwritten(), (4, 4, 2)),
    "strided": lambda: (
        _chain(nn.Conv2d(2, 4, (3, 2), (2, 1), (1, 0), groups=2), nn.BatchNorm2d(4), nn.ReLU()),
        (2, 5, 4),
    ),
    "same": lambda: (_chain(nn.Conv2d(1, 2, 2, padding="same"), nn.ReLU()), (1, 4, 3)),
    "dilated": lambda: (_chain(nn.Conv1d(2, 2, 3, dilation=2, bias=False), nn.ReLU()), (2, 7)),
    "reflected": lambda: (_chain(nn.Conv2d(1, 2, 3, padding=1, padding_mode="reflect")), (1, 3, 4)),
    "pooled": lambda: (_chain(nn.AvgPool2d(3, 2, 1, ceil_mode=True), nn.ReLU()), (2, 6, 5)),
    "unpadded": lambda: (_chain(nn.AvgPool2d(3, 2, 1, count_include_pad=False)), (1, 6, 5)),
    "global": lambda: (_chain(nn.Conv2d(1, 3, 2), nn.ReLU(), nn.AdaptiveAvgPool2d(1)), (1, 4, 4)),
    "adaptive": lambda: (_chain(nn.AdaptiveAvgPool2d((3, 2)), nn.ReLU()), (1, 5, 5)),
}
NAMES = list(_BUILDERS)


def build(name, seed=0):
    torch.manual_seed(seed)
    net, shape = _BUILDERS[name]()
    net(3 * torch.randn(16, *shape) + 1)  # Sizes the lazy layers, and gives batch norm statistics.
    return net.eval(), shape


def run(net, rows):
    with torch.no_grad():
        return net(torch.tensor(rows, dtype=next(net.parameters()).dtype)).numpy()
