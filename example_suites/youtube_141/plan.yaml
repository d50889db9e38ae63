# The 141 videos and nine models of the Mi-Go paper (Wojnar, Hryszko and Roman, EURASIP JASMP,
# 2024). See docs/youtube.md.
name: youtube-141
language: en
normalizer: whisper

# This suite reports WER and sets no WER threshold. Videos become unavailable over time, so the
# thresholds allow some in each category. The reports show their count.
thresholds:
  unavailable: 50%
overall:
  unavailable: 25%

models:
  whisper-tiny.en: {spec: whisper-tiny.en}
  whisper-base.en: {spec: whisper-base.en}
  whisper-small.en: {spec: whisper-small.en}
  whisper-medium.en: {spec: whisper-medium.en}
  whisper-large-v1: {spec: whisper-large-v1}
  whisper-large-v3: {spec: whisper-large-v3}
  nemo-xl: {spec: nemo-xl}
  espnet-conformer: {spec: espnet-conformer}
  wav2vec2-base: {spec: wav2vec2-base}

categories:
  Autos & Vehicles:
    cases:
      - youtube: EM4odIQZVgw
      - youtube: oUpDEsEle68
      - youtube: ANZDDO9TKc4
      - youtube: II7SZUBr8ig
      - youtube: 4d88gPxvmFI
      - youtube: mYmNM8-XRP0
      - youtube: diY4pmAnb1g
      - youtube: ESc1GpDxieM
      - youtube: _W2MLhH6O8o
      - youtube: azwrKNmDkLE
  Comedy:
    cases:
      - youtube: mfjnDLbCroQ
      - youtube: dGPEBuTSmQg
      - youtube: 4TIIdrOfbls
      - youtube: Bq7O57JOFAM
      - youtube: WROByxR_ZLg
      - youtube: iGqWc5EHeDc
      - youtube: eP91xAGs0WE
      - youtube: 7wR3dnLWF6c
      - youtube: yinYc-bwAw0
  Education:
    cases:
      - youtube: wX78iKhInsc
      - youtube: rhgwIhB58PA
      - youtube: S294zRodS_4
      - youtube: GEmuEWjHr5c
      - youtube: fXsOlAYvgh0
      - youtube: cPnbdAFrSLM
      - youtube: TKQqKZ8EMes
      - youtube: y3fm6wNzK70
      - youtube: r5sw-6lJmTA
  Entertainment:
    cases:
      - youtube: Y7JQfHGrjqc
      - youtube: QeDumNeq5-w
      - youtube: 2wc5VpRc450
      - youtube: LCygFRx2_DE
      - youtube: YfXdrUfKOn8
      - youtube: R5aiIWf5YGk
      - youtube: mNIXRXikYDc
      - youtube: CL0nHs73YO0
      - youtube: IlavFAjBdWo
  Film & Animation:
    cases:
      - youtube: kNw8V_Fkw28
      - youtube: 2RALmFInHGg
      - youtube: 7GjJef2QkQU
      - youtube: AZS5cgybKcI
      - youtube: BCCwCSdXRSE
      - youtube: ztpcMUH44jk
      - youtube: gZyjJtBIlow
      - youtube: MCKPIVszXUc
  Gaming:
    cases:
      - youtube: kbNjpCeYuvE
      - youtube: 3JZeI9SF0lI
      - youtube: 4G_7obY14X0
      - youtube: 9GaROGghe3E
      - youtube: 30YEc779Imc
      - youtube: lG2dXobAXLI
      - youtube: IUSWXcuzVno
      - youtube: gdrKuYwsq8s
      - youtube: gvjVP56r0BA
      - youtube: zViFnhVHPUI
  Howto & Style:
    cases:
      - youtube: kUE2fPLOUxo
      - youtube: SLfH9yOGs3o
      - youtube: DHzJMa_pqPY
      - youtube: "-eqcnPq2xdE"
      - youtube: vOo88OyATpI
      - youtube: rZhnLoHg0Sg
      - youtube: meSiRSFSQNY
      - youtube: WEGmOnpOvRM
      - youtube: b5G-rWS8Xmk
      - youtube: NmzyzsmQIxA
  Music:
    cases:
      - youtube: XXYlFuWEuKI
      - youtube: b1kbLwvqugk
      - youtube: QcIy9NiNbmo
      - youtube: gl1aHhXnN1k
      - youtube: aJOTlE1K90k
      - youtube: LHCob76kigA
      - youtube: fNFzfwLM72c
      - youtube: uWRlisQu4fo
      - youtube: aAkMkVFwAoo
      - youtube: YVkUvmDQ3HY
  News & Politics:
    cases:
      - youtube: PYooyPcRNVc
      - youtube: 23cJM6UEdTQ
      - youtube: OWIrhn6KyNA
      - youtube: ovbGQ1B4rhY
      - youtube: L8uiUc5ivGs
      - youtube: S9e0gPyAJbo
      - youtube: 9297wk_HG8M
      - youtube: 7dBkVC40tdU
      - youtube: YQDdBR2ByqI
      - youtube: 5jEv98bHD6M
  Nonprofits & Activism:
    cases:
      - youtube: qXHuQfZTH20
      - youtube: mrPjz30rAVQ
      - youtube: bfAzi6D5FpM
      - youtube: UzdF2zpex8o
      - youtube: 3m6OGbLTQgY
      - youtube: KEoxUw-gwec
      - youtube: CxCsk-rvfTQ
      - youtube: iX9fizsJfuU
      - youtube: Yt38f7A_Rwo
      - youtube: Z-6IfEoETyU
  People & Blogs:
    cases:
      - youtube: 7H3D-6nj_dY
      - youtube: 3pJdft6QIUA
      - youtube: 7AeMhVN-TFA
      - youtube: WgPZt7WGZJk
      - youtube: 3zTR4ayDG38
      - youtube: XHw0bDa16xA
      - youtube: "-wFsYY71wyk"
      - youtube: lj5GXZaE7qs
      - youtube: u0uXzzW6bJ0
  Pets & Animals:
    cases:
      - youtube: 4Co4mDeCIJ4
      - youtube: wRpvm3B5Ocg
      - youtube: OI4Y-efFkzU
      - youtube: Jk83I-z6C98
      - youtube: lCegfmeugdQ
      - youtube: Dl9Sa4H5TM0
      - youtube: j0SF0A6aDOU
      - youtube: mKoF48g89s4
      - youtube: xl-GCjSsgho
      - youtube: wlzMqe2ZqXo
  Science & Technology:
    cases:
      - youtube: SEI0LtUmpn4
      - youtube: Tf3QDABo4MA
      - youtube: OyQ3B1U8_XY
      - youtube: 5pVjCJDAyhk
      - youtube: z-2N3WoikqA
      - youtube: _3TkeK2uK94
      - youtube: t7RaVnEGkc0
      - youtube: 5s5uVZSdH7s
      - youtube: rPJcY_UwlXc
      - youtube: uxzbrkSxqqo
  Sports:
    cases:
      - youtube: dwV04XuiWq4
      - youtube: bIDKhZ_4jLQ
      - youtube: heIKaaamvdc
      - youtube: luR70V5gdS0
      - youtube: No8-mBek3rs
      - youtube: "-RmUADCWI4A"
      - youtube: hOtv5V9II8o
  Travel & Events:
    cases:
      - youtube: 7vqfjBZ9864
      - youtube: MQROYY0dY9A
      - youtube: DNNMS7l6A-g
      - youtube: dNU1lJiDaSY
      - youtube: 9p_GPYW0nO0
      - youtube: RB1MN0QoXH0
      - youtube: yQCBAaJg1LE
      - youtube: 9wbNabuP6aM
      - youtube: Wt4XODPm4hA
      - youtube: kFMHx6XwBk0
