# The MIMIC-IV demo data in MEDS 0.0.1, by van de Water et al. (PhysioNet, 2025,
# doi:10.13026/t2y8-ea41), under the Open Database License 1.0.
scheme: stream
sources:
  # The dataset itself gives the columns, the births and the splits.
  - path: ../../shared/data/mimic-iv-demo-meds
    format: meds
tokenizer:
  final_vocab_size: 8192 # The codes alone outnumber the default, which would leave BPE no room.
  time_scales: [86400]
  time_scale_names: [short, long]
