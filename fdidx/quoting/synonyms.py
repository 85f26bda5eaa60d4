"""Everyday words for what papers call by other names. Each line has one meaning."""

_LINES = """
    heart attack, myocardial infarction, coronary event
    heart, cardiac, cardiovascular, coronary
    heart disease, cardiovascular disease, cvd, chd
    stroke, cerebrovascular
    high blood pressure, hypertension
    low blood pressure, hypotension
    blood sugar, glucose, glycemic
    blood clot, thrombosis, thromboembolism
    blood thinner, anticoagulant
    bleeding, hemorrhage, blood loss
    death, mortality, survival, die, died, dying
    cancer, carcinoma, tumor, neoplasm, malignant
    kidney, renal
    liver, hepatic
    lung, pulmonary
    stomach, gastric
    bowel, colorectal, intestinal
    swelling, edema
    itch, pruritus
    flu, influenza
    sepsis, septic
    broken, fracture
    painkiller, analgesic
    steroid, corticosteroid, glucocorticoid
    paracetamol, acetaminophen
    adrenaline, epinephrine
    vaccine, vaccination, immunization
    surgery, surgical, operation
    exercise, physical activity
    aspirin, acetylsalicylic
    quit, cessation
    insomnia, sleep problem, sleeplessness
    type 1, type i, t1d, t1dm
    type 2, type ii, t2d, t2dm
    vitamin d, vitamin d2, vitamin d3, cholecalciferol
    vitamin k, vitamin k1, vitamin k2
    vitamin c, ascorbic
    omega 3, fish oil
    hepatitis b, hbv
    hepatitis c, hcv
    drug, medicine, medication
    treat, treatment, therapy
    prevent, prophylaxis
    symptom, sign
    inherited, hereditary, genetic
    child, children, pediatric, kid, kids
    baby, babies, infant, neonatal, newborn
    premature, preterm
    teenager, adolescent
    elderly, older
    woman, women
    man, men
"""

HARM = ["side effect", "adverse", "harm", "safe", "safety", "toxicity"]
KINDS_OF_HARM = [
    *"bleeding constipation diarrhea dizziness drowsiness myalgia nausea rash somnolence vomiting".split(),
    *("liver enzyme", "muscle pain", "tolerated", "unwanted"),
]
"""These answer a question about harms, though harms in general do not answer one about them."""
GROUPS = [HARM, *(line.strip().split(", ") for line in _LINES.strip().splitlines())]
