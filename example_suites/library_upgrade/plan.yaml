# pip install ".[environments]"
# pytest --migo-plan example_suites/library_upgrade/plan.yaml
name: library_upgrade

models:                  # the same weights on two releases of transformers
  production:
    spec: transformers:openai/whisper-tiny
    environment: {python: ">=3.12,<3.15", packages: ["transformers==4.57.6", "torch==2.16.0"]}
  candidate:
    spec: transformers:openai/whisper-tiny
    environment: {python: ">=3.12,<3.15", packages: ["transformers==5.27.1", "torch==2.16.0"]}
baseline: production

thresholds:
  regression: 0.5%

cases:
  - manifest: ../quickstart/manifest.jsonl
