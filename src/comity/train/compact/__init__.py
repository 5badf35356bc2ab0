"""The parts of the `compact` kind: its network in Torch, and its correction, which needs none."""
