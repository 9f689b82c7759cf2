"""Running pretrained networks on the CPU or a GPU."""
