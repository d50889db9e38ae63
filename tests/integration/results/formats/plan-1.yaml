format: 1
name: released
keywords: [Acme]
thresholds: {wer: 50%, cer: 0.5, regression: 0.5%}
models:
  old: transcripts:old.jsonl
  new: transcripts:new.jsonl
baseline: old
categories:
  calls:
    cases:
      - {id: a, text: "Thank you for calling Acme.", speaker: s1}
      - {id: b, text: "We went to the beach.", speaker: s2, metadata: {accent: us}}
      - {id: c, text: "Static.", skip: bad take}
