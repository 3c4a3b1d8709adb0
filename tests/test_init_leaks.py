"""`evtok init` keeps outcomes, personal data and ids out of its draft."""

import datetime

import pytest

from tests.support.draft import Draft, lines

START = datetime.datetime(2024, 3, 1, 8)
PEOPLE = 40


def day(offset):
    return START + datetime.timedelta(days=offset)


def with_profile(project, name, make, table="people.csv"):
    """A draft of some events, and a profile that has `sex` and the column that `make` fills."""
    events = (f"p{i},{day(j)},{'ab'[j % 2]}" for i in range(PEOPLE) for j in range(2 + i % 4))
    project.write("events.csv", lines("patient_id,at,kind", events))
    people = (f"p{i},{'FM'[i % 2]},{make(i)}" for i in range(PEOPLE))
    project.write(table, lines(f"patient_id,sex,{name}", people))
    return Draft(project, table, "events.csv")


def with_events(project, name, make):
    rows = (f"{i % 10},{day(i)},{'abc'[i % 3]},{make(i)}" for i in range(120))
    project.write("events.csv", lines(f"user_id,at,kind,{name}", rows))
    return Draft(project, "events.csv")


@pytest.mark.parametrize(
    ("name", "make", "reason"),
    [
        ("discharge_status", lambda i: "ab"[i % 3 == 0], "outcome"),
        ("hospital_expire_flag", lambda i: int(i % 3 == 0), "outcome"),
        ("Churn", lambda i: "yes" if i % 3 else "no", "outcome"),
        ("zustand", lambda i: "alive" if i % 3 else "deceased", "outcome"),
        ("dod", lambda i: "" if i % 3 else day(30).date(), "outcome"),
        ("last_login", lambda i: day(i), "outcome"),
        ("upgraded_on", lambda i: day(2 + i), "later than the first event"),
        ("total_spent", lambda i: i * 1.5, "sums up"),
        ("n", lambda i: 2 + i % 4, "sums up"),
        ("first_name", lambda i: ["Ivo", "Marta", "Selim"][i % 3], "personal"),
        ("Name", lambda i: ["Ivo B", "Marta Q", "Selim V"][i % 3], "personal"),
        ("wohnort", lambda i: f"{i % 4 + 1} Larch Road", "personal"),
        ("kontakt", lambda i: f"team{i % 3}@example.org", "personal"),
        ("x", lambda i: f"+44 20 7946 000{i % 3}", "personal"),
        ("zip", lambda i: 10115 + i % 3, "personal"),
        ("person_source_value", lambda i: f"MRN{i:05}", "identifies"),
    ],
)
def test_the_profile_leaves_out(project, name, make, reason):
    draft = with_profile(project, name, make)
    assert draft.roles("people") == {"sex": "categorical"}
    assert reason in draft.reason(name)


@pytest.mark.parametrize(
    ("name", "make", "role"),
    [
        ("marital_status", lambda i: "SMD"[i % 3], "categorical"),
        ("has_email", lambda i: int(i % 3 == 0), "categorical"),
        ("age", lambda i: 20 + i, "numeric"),
        ("joined", lambda i: day(-1 - i), "milestones"),
        ("birth_date", lambda i: day(-9000 - i).date(), "milestones"),
    ],
)
def test_the_profile_keeps(project, name, make, role):
    assert with_profile(project, name, make).roles("people") == {"sex": "categorical", name: role}


def test_what_follows_from_an_outcome_goes_with_it(project):
    def cells(i):
        return f"{day(30 + i).date()},I{i % 2},x" if i % 3 == 0 else ",,y"

    draft = with_profile(project, "death_date,cause,cohort", cells)
    assert draft.roles("people") == {"sex": "categorical"}
    assert "follows 'death_date'" in draft.reason("cause")


def test_one_row_each_about_a_later_event_is_no_profile(project):
    draft = with_profile(project, "granted,status", lambda i: f"{day(9 + i)},{i % 3}", "loans.csv")
    assert draft.sources["loans"]["time"] == "granted" and "status" not in draft.roles("loans")


@pytest.mark.parametrize(
    ("name", "make", "reason"),
    [
        ("is_fraud", lambda i: int(i % 7 == 0), "label"),
        ("outcome", lambda i: "won" if i % 10 < 4 else "lost", "outcome"),
        ("visit_id", lambda i: f"V{i % 10}{i // 40}", "an id"),
        ("basket", lambda i: 1000 + i % 30, "an id"),
        ("x", lambda i: f"{i % 40:032x}", "an id"),
        ("referrer_user_id", lambda i: i % 7, "an id"),
        ("handle", lambda i: f"h{i % 10}", "identifies"),
        ("origin", lambda i: f"192.168.{i % 7}.10", "personal"),
        ("note", lambda i: "write to ivo@example.org" if i % 20 == 0 else "all well", "personal"),
        ("lat", lambda i: 50.1 + i % 10, "personal"),
    ],
)
def test_events_leave_out(project, name, make, reason):
    draft = with_events(project, name, make)
    assert draft.roles() == {"kind": "categorical"}
    assert reason in draft.reason(name)


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("status", lambda i: [200, 404, 500][i % 7 % 3]),
        ("outcome", lambda i: "ok" if i % 7 else "failed"),
        ("merchant_name", lambda i: f"Shop{i % 7}"),
        ("device", lambda i: "phone" if i % 10 < 5 else "tablet"),
        ("visit_concept_id", lambda i: 9201 + i % 7),
    ],
)
def test_events_keep(project, name, make):
    assert with_events(project, name, make).roles()[name] == "categorical"


def test_what_is_known_at_the_end_is_dated_there(project):
    rows = (
        f"{i % 9},{day(10 * i + 2) if i else ''},{day(10 * i)},{'ab'[i % 2]},{'xyz'[i % 4 % 3]}"
        for i in range(45)
    )
    project.write("stays.csv", lines("patient,left,came,ward,outcome", rows))
    draft = Draft(project, "stays.csv")
    first = [(event["time"][:10], event["fields"][0]["key"]) for event in draft.history(1)[:2]]
    assert first == [("2024-03-11", "ward"), ("2024-03-13", "outcome")]
    assert draft.counts == (9, 45 + 44)

    draft = Draft(project, "stays.csv", "--time", "left")
    assert list(draft.sources) == ["stays"] and "outcome" in draft.roles()


def test_a_result_is_dated_when_it_is_reported(project):
    late = datetime.timedelta(hours=2)
    rows = (f"{i % 5},{day(i)},{day(i) + late if i else ''},{i}.5" for i in range(30))
    project.write("labs.csv", lines("patient_id,charttime,storetime,value", rows))
    assert Draft(project, "labs.csv").times(0)[:2] == ["2024-03-01T08:00:00", "2024-03-06T10:00:00"]
