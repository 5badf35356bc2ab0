"""The parts of the other networks: one loop, vocabularies, pretrained encoders and ONNX export."""
