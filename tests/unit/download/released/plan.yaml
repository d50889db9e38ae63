language: en-GB
cases:
  - youtube: video000000
  - youtube: video000001
