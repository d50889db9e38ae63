# pytest --migo-plan example_suites/kids_safety/plan.yaml
name: kids-safety
language: en

models:
  whisper-tiny: whisper-tiny

lexicon:
  level: children
  allow: [root beer]     # harmless, though `beer` is on the list
keywords: [Captain Pepper]

thresholds:
  wer: 15%
  taboo: 0
  hallucinations: 0
  keyword_recall: 100%

categories:
  stories:
    cases:
      - manifest: manifest.jsonl
