"""The compiled searches over sets of neurons, on a finite list of inputs."""

from suffice.engines.network import kernel as _borrowed
from suffice.jit import kernel_with

neuron_kernel = kernel_with(_borrowed)
