"""The `whisper` backend: one decoding loop, on OpenVINO for CPUs and on torch for GPUs."""
