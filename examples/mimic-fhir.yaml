# MIMIC-IV Clinical Database Demo on FHIR 2.1.0, by Bennett et al., PhysioNet, ODbL 1.0.
# A resource has a bare `id` in its own file, and is "Patient/<id>" or "Encounter/<id>" elsewhere.
scheme: features
sources:
  - name: birth
    path: ../../shared/data/mimic-iv-demo-fhir/fhir/MimicPatient.ndjson.gz
    time: birthDate
    columns: {patient: {concat: [{const: Patient/}, id]}}
    references: {patient: patient}
    attributes: gender
  - name: encounter
    path: ../../shared/data/mimic-iv-demo-fhir/fhir/MimicEncounter.ndjson.gz
    time: period.start
    columns: {encounter: {concat: [{const: Encounter/}, id]}}
    references: {patient: subject.reference, encounter: encounter}
    attributes: [class.code, "priority.coding[0].code"]
  - name: medication
    path: ../../shared/data/mimic-iv-demo-fhir/fhir/MimicMedicationRequest.ndjson.gz
    time: authoredOn
    references: {patient: subject.reference, encounter: encounter.reference}
    columns:
      route: "dosageInstruction[0].route.coding[0].code"
      dose: "dosageInstruction[0].doseAndRate[0].doseQuantity.value"
    attributes: [route, dose]
  - name: observation
    path: ../../shared/data/mimic-iv-demo-fhir/fhir/MimicObservation*.ndjson.gz
    time: effectiveDateTime
    type: "code.coding[0].display"
    references: {patient: subject.reference, encounter: encounter.reference}
    attributes: [valueQuantity.value, valueString]
views: {patients: patient, encounters: encounter}
