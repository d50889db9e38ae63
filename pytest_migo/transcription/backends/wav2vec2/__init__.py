"""The `wav2vec2` backend: CTC models on OpenVINO for CPUs and on torch for GPUs."""
