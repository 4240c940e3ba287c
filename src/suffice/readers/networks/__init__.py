"""Read ReLU networks. Each library's steps are lowered to `Layers` by one `Chain`."""
