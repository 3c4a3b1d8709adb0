# The MIMIC-IV Clinical Database Demo 2.2, by Johnson, Bulgarelli, Pollard, Horng, Celi and Mark
# (PhysioNet), under the Open Database License 1.0.
entity: subject_id
entity_type: int64
sources:
  - name: patients
    path: ../../shared/data/mimic-iv-demo/hosp/patients.csv.gz
    profile: true
    categorical: [gender]
    numeric: [anchor_age]

  # An admission's row gives two events, since its outcome is not known when it begins.
  - name: admissions
    path: &admissions ../../shared/data/mimic-iv-demo/hosp/admissions.csv.gz
    time: admittime
    categorical: [admission_type, admission_location, insurance]
  - name: discharges
    path: *admissions
    time: dischtime
    categorical: [discharge_location]

  - name: labs
    path: ../../shared/data/mimic-iv-demo/hosp/labevents.csv.gz
    lookup:
      - {path: ../../shared/data/mimic-iv-demo/hosp/d_labitems.csv.gz, key: itemid, take: [label, fluid]}
    columns:
      known_at: {first_of: [storetime, charttime]} # A result is stored after its sample is taken.
      test: {concat: [label, {const: " in "}, fluid]}
    time: known_at
    categorical: [test, flag]
    numeric: [{column: valuenum, by: itemid}]
    skip_missing: true

  # Diagnoses have no time of their own, and a code has meaning only with its ICD version.
  - name: diagnoses
    path: ../../shared/data/mimic-iv-demo/hosp/diagnoses_icd.csv.gz
    lookup:
      - {path: *admissions, key: hadm_id, take: dischtime}
    columns:
      diagnosis: {concat: [{const: ICD}, icd_version, {const: /}, icd_code]}
    time: dischtime
    categorical: [diagnosis]
splits: {train: 0.8, validation: 0.1, test: 0.1}
tokenizer: {num_buckets: 10, min_freq: 1}
