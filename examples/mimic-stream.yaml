# The MIMIC-IV Clinical Database Demo 2.2, by Johnson, Bulgarelli, Pollard, Horng, Celi and Mark
# (PhysioNet), under the Open Database License 1.0.
scheme: stream
entity: subject_id
entity_type: int64
sources:
  # The tables have no birth date. It is `anchor_year` less `anchor_age`, and a spec has no
  # arithmetic, so there are no age tokens; docs/reference/stream.md shows how to add them from Python.
  - name: patients
    path: ../../shared/data/mimic-iv-demo/hosp/patients.csv.gz
    profile: true
    categorical: [gender]
    numeric: [anchor_age]

  # Wide: each cell is a fact, and its column's name is the class that `state_transitions` lists.
  - name: admissions
    path: &admissions ../../shared/data/mimic-iv-demo/hosp/admissions.csv.gz
    columns: {admission: admission_type}
    time: admittime
    categorical: [admission, insurance]

  # Long: each row is one fact, even with no text. With no `class` column, the class is the name.
  - name: discharge
    path: *admissions
    time: dischtime
    long: {text: discharge_location}

  - name: lab
    path: ../../shared/data/mimic-iv-demo/hosp/labevents.csv.gz
    lookup:
      - {path: ../../shared/data/mimic-iv-demo/hosp/d_labitems.csv.gz, key: itemid, take: [label, fluid]}
    columns:
      known_at: {first_of: [storetime, charttime]} # A result is stored after its sample is taken.
      test: {concat: [label, {const: " in "}, fluid]}
    missing: [___] # The mask of a value that was removed.
    time: known_at # A row with neither time would be left out, with a warning.
    long: {text: test, number: valuenum, word: value} # A result such as NEG has no number.

  - name: drug
    path: ../../shared/data/mimic-iv-demo/hosp/prescriptions.csv.gz
    time: starttime
    long: {text: drug} # There are hundreds of names, so they go through BPE.

  # Diagnoses have no time of their own, and a code has meaning only with its ICD version.
  - name: diagnosis
    path: ../../shared/data/mimic-iv-demo/hosp/diagnoses_icd.csv.gz
    lookup:
      - {path: *admissions, key: hadm_id, take: dischtime}
    columns:
      code: {concat: [{const: ICD}, icd_version, {const: /}, icd_code]}
    time: dischtime
    long: {text: code}
splits: {train: 0.8, validation: 0.1, test: 0.1}
tokenizer:
  text_mode_overrides: {lab: concept, diagnosis: concept}
  time_scales: [86400]
  time_scale_names: [short, long]
  state_transitions: {inpatient: [admission], outpatient: [discharge]}
  initial_state: outpatient
  milestone_per_state: {inpatient: 8hr, outpatient: week}
