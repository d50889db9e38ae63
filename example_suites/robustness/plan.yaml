# pytest --migo-plan example_suites/robustness/plan.yaml
name: robustness
language: en

models:
  whisper-tiny: whisper-tiny

thresholds:              # for the clean clips, and the default for each condition
  wer: 10%
  hallucinations: 0

cases:
  - manifest: ../quickstart/manifest.jsonl

conditions:
  noise-20: {snr: 20, categories: [narration]}
  noise-10: {snr: 10, categories: [narration], thresholds: {wer: 15%}}
  noise-0: {snr: 0, categories: [narration], thresholds: {wer: 60%, hallucinations: null}}
  hall: {reverb: 0.6, categories: [narration], thresholds: {wer: 25%}}
  fast: {speed: 1.15, categories: [narration]}
  phone: {telephone: true, codec: mulaw, categories: [support]}
  voice-message: {codec: opus, bitrate: 8, categories: [support]}
  overdriven: {gain: 20, categories: [support]}
