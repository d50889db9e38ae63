# pytest --migo-plan example_suites/quickstart/plan.yaml
name: quickstart
language: en

models:                  # --migo-model overrides this
  whisper-tiny: whisper-tiny

thresholds:              # for each category
  wer: 10%               # total errors / total reference words
  case_wer: 40%          # the maximum WER of any single clip
overall:                 # for the whole plan
  wer: 6%

cases:
  - manifest: manifest.jsonl   # its `category` column assigns the categories

categories:
  numbers:
    thresholds: {wer: 15%}     # overrides the 10% above
