# pytest --migo-plan example_suites/upgrade/plan.yaml
name: upgrade

models:
  production: whisper-base
  candidate: whisper-tiny
baseline: production     # or a results.json that --migo-save-baseline wrote

thresholds:
  regression: 0.5%       # a category's WER may rise by 0.5 percentage points

cases:
  - manifest: ../quickstart/manifest.jsonl

conditions:              # both models have a WER near 0 on the clean clips
  noisy: {snr: 0}
