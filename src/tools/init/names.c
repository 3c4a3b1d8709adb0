#include "tools/init/names.h"

/* ---- Ids and codes ---- */

static const char IDS[] = " id ids uuid guid key ref reference hash identifier ";
static const char NUMBERS[] = " no nr num number ";
/* These may stand between an id and what it names, as in "visit_occurrence_id". */
static const char QUALIFIERS[] = " pseudo unique occurrence detail hashed external internal ";
static const char PERSONS[] =
    " customer cust user patient subject client member person people visitor player subscriber "
    "student employee buyer shopper driver rider household actor reviewer learner applicant "
    "borrower cardholder participant beneficiary donor guest passenger uid who kunde kunden "
    "cliente usuario utilisateur paciente ";
static const char HOLDERS[] = " account acct card cc device entity case trace anonymous anon "
                              "distinct cookie wallet vehicle machine sensor meter policy author "
                              "owner sender object konto compte cuenta iban ";
static const char EPISODES[] =
    " session order invoice transaction trans txn tx basket cart receipt trip ride booking "
    "reservation claim ticket incident loan request payment shipment specimen sample message event "
    "row record insert episode view pageview poe pharmacy procedure ";
static const char STAYS[] = " visit stay icustay encounter admission hadm ";
static const char THINGS[] = " item product movie article sku stock merchant store shop provider "
                             "caregiver concept type category status repo page campaign district "
                             "region country site brand track song business ad code ";
static const char CODES[] = " code cd zip postcode postal sku type status category class kind flag "
                            "version group mcc phone ndc gsn icd cpt drg loinc snomed asin isbn "
                            "ean upc channel region branch district item product movie article ";
static const char TYPES[] = " type activity action event verb kind operation ";
static const char POSITIONS[] = " seq sequence step position line index idx cycle ";
static const char CAUSES[] = " cause causation caused parent ";

/* ---- Numbers ---- */

static const char MEASURES[] =
    " amount amt price cost total sum balance value quantity qty count cnt age rating score rate "
    "duration size weight height length fee salary income year years days hours minutes seconds "
    "payments revenue distance dose pulse temperature temp pressure volume level percent pct "
    "overall points stars msec ms bytes debit credit betrag saldo montant importe ";
static const char VALUES[] = " value val result reading measurement dose ";
static const char UNITS[] = " unit units uom ";

/* ---- Times ---- */

static const char TIMES[] = " time date datetime timestamp tstamp ts dt at day when epoch created "
                            "updated opened closed issued dob birthday datum fecha ";
static const char MAIN_TIMES[] = " time date datetime timestamp tstamp ts at event derived ";
static const char SIDE_TIMES[] = " previous prev prior next first due scheduled schedule planned "
                                 "expected estimated valid validity etl loaded ingested ";
static const char BIRTHS[] = " birth born dob birthday geburtsdatum ";
static const char DEATHS[] = " death dod died dead deceased ";
static const char ENDS[] =
    " end ended stop stopped out disch discharge discharged close closed closing complete "
    "completed completion finish finished resolved resolution delivered delivery dropoff left "
    "until cancel cancelled canceled cancellation churn churned terminated termination return "
    "returned abatement last latest updated modified exit checkout ";
static const char REPORTS[] = " store stored result resulted reported verified issued ";
static const char OFFSETS[] = " offset elapsed since relative ";

static const char *const PARTS[EVT_TIME_PARTS] = {
    "", " year yr ", " month mon ", " day ", " hour hr ", " minute min ", " second sec "};

static const struct {
    const char *words, *format;
} TIME_UNITS[] = {{" day days ", "d"},
                  {" hour hours hr hrs ", "h"},
                  {" minute minutes min mins ", "min"},
                  {" second seconds sec secs ", "s"},
                  {" ms millis milliseconds ", "ms"}};

/* ---- Personal data ---- */

static const char PERSONAL[] =
    " surname forename nickname maiden address addr street email ssn passport license licence "
    "drivers iban mrn nhs ip ipaddress password telecom birthplace photo avatar gravatar vorname "
    "nachname strasse adresse telefon prenom apellido direccion ";
static const char PERSONAL_AT_END[] = " phone telephone mobile tel fax mail login contact ";
static const char NAME_PARTS[] = " first last middle full given family display screen nick legal "
                                 "holder contact f l ";
static const char PLACES[] = " zip postcode postal lat latitude lon lng long longitude plz ";

/* ---- Outcomes ---- */

static const char LABELS[] = " fraud fraudulent churn churned defaulted chargeback readmitted "
                             "readmission readmit mortality survived survival attrition exited "
                             "laundering ";
static const char TARGETS[] = " label target y default delinquent converted bad ";
static const char ENDINGS[] = " discharge discharged disch disposition expire expired alive los ";
static const char STATUSES[] =
    " status statusdescription outcome result resolution final active "
    "approved accepted rejected repaid closed cancelled canceled cancellation won ";
/* A status of these kinds describes a person or a reply, and is no outcome. */
static const char STANDINGS[] = " marital civil employment smoking smoker housing residence family "
                                "relationship insurance education veteran http response ";
static const char SUMMARIES[] =
    "  last latest total totals lifetime ltv clv recency tenure current "
    "balance avg average mean max cumulative spent expenses ";
static const char ACCRUED[] = " total amount cost fare tip tolls distance duration charges paid ";
static const char TERMS[] = " duration term maturity installment instalment tenor loan ";

static size_t last_of(const evt_words *words) {
    return words->count - 1;
}

static evt_referent referent_at(const evt_words *words, size_t at, bool id) {
    /* Only an id is looked for within a longer word: "fullvisitorid", but not "suitcase". */
    bool (*has)(const evt_words *, size_t, const char *) = id ? evt_word_ends_in : evt_word_in;
    if (evt_word_in(words, at, THINGS)) return EVT_NAMES_THING;
    if (has(words, at, PERSONS)) return EVT_NAMES_PERSON;
    if (has(words, at, HOLDERS)) return EVT_NAMES_HOLDER;
    if (has(words, at, STAYS) || has(words, at, EPISODES)) return EVT_NAMES_EPISODE;
    return EVT_NAMES_UNKNOWN;
}

static void read_referent(evt_name_hints *hints, const evt_words *words) {
    size_t at = last_of(words);
    /* Process-mining logs call the case's id "case:concept:name", and the activity "concept:name".
     */
    if (evt_word_in(words, at, " name ") && evt_word_in(words, at - 1, " concept ")) {
        hints->id = evt_word_in(words, at - 2, " case ");
        hints->referent = hints->id ? EVT_NAMES_PERSON : EVT_NAMES_THING;
        hints->type = !hints->id;
        return;
    }
    hints->numbered = evt_word_in(words, at, NUMBERS);
    hints->id = hints->numbered || evt_word_in(words, at, IDS);
    bool coded = evt_word_in(words, at, " code ") && evt_word_in(words, at - 1, PERSONS);
    at -= hints->id || coded;
    while (evt_word_in(words, at, QUALIFIERS))
        at--;
    hints->id |= coded || (words->count == 2 && evt_word_in(words, 0, " id "));
    hints->referent = referent_at(words, at, hints->id);
    hints->stay = hints->id && evt_word_ends_in(words, at, STAYS);
    /* "valuenum" and "value_as_number" are no ids. */
    if (hints->numbered && hints->referent == EVT_NAMES_UNKNOWN &&
        evt_words_have(words, words->leaf, MEASURES))
        hints->id = hints->numbered = false;
}

static void read_kind(evt_name_hints *hints, const evt_words *words) {
    size_t last = last_of(words), leaf = words->leaf;
    hints->unit = evt_words_have(words, leaf, UNITS) && !evt_word_in(words, last, MEASURES);
    hints->code = hints->id || evt_names_owner(hints) || evt_word_in(words, last, CODES);
    hints->measure = evt_words_have(words, leaf, MEASURES) ||
                     (leaf < last && evt_word_in(words, leaf, " num n "));
    /* In OMOP, a code as the source system wrote it. */
    if (evt_word_in(words, last, " value ") && evt_word_in(words, last - 1, " source ") &&
        !evt_word_in(words, leaf, " value ")) {
        hints->code = true;
        hints->measure = false;
    }
    hints->value = !hints->code && (evt_words_have(words, leaf, VALUES) ||
                                    evt_word_ends_in(words, last, " result resulttext value "));
    size_t head = last - evt_word_in(words, last, " name txt ");
    hints->type |= evt_word_ends_in(words, head, TYPES);
    head = last - evt_word_in(words, last, " no nr num number id ");
    hints->cause = evt_words_have(words, leaf, CAUSES);
    hints->position = evt_word_in(words, head, POSITIONS) && !hints->cause;
    hints->counter = hints->position && evt_word_in(words, head, " seq sequence ");
}

static const char *offset_unit(const evt_words *words) {
    if (evt_words_have(words, 0, " prior previous last ")) return NULL; /* It is a gap. */
    bool offset = evt_words_have(words, 0, OFFSETS);
    bool counts =
        offset || evt_words_have(words, 0, " time from after study event ") || words->count == 1;
    for (size_t i = 0; counts && i < sizeof TIME_UNITS / sizeof *TIME_UNITS; i++) {
        if (evt_words_have(words, words->leaf, TIME_UNITS[i].words)) return TIME_UNITS[i].format;
    }
    /* Clinical databases, which are where bare offsets occur, count them in minutes. */
    return evt_word_in(words, last_of(words), " offset ") ? "min" : NULL;
}

static void read_time(evt_name_hints *hints, const evt_words *words) {
    size_t leaf = words->leaf;
    hints->time = !hints->id && !evt_word_in(words, last_of(words), " by ") &&
                  evt_words_have(words, leaf, TIMES);
    hints->main_time = hints->time;
    for (size_t i = leaf; i < words->count; i++)
        hints->main_time &= evt_word_in(words, i, MAIN_TIMES);
    hints->side_time = evt_words_have(words, 0, SIDE_TIMES);
    hints->birth = evt_words_have(words, 0, BIRTHS);
    hints->death = evt_words_have(words, 0, DEATHS);
    hints->end = hints->death || evt_words_have(words, 0, ENDS);
    hints->report = evt_words_have(words, leaf, REPORTS);
    if (!hints->id) hints->offset_unit = offset_unit(words);
    /* The smallest part wins, for "day_of_month". */
    for (evt_time_part part = EVT_YEAR_PART; part < EVT_TIME_PARTS; part++) {
        if (evt_words_have(words, leaf, PARTS[part])) hints->part = part;
    }
    if (evt_words_have(words, leaf, " week weekday ")) hints->part = EVT_NO_PART;
}

static void read_personal(evt_name_hints *hints, const evt_words *words) {
    size_t last = last_of(words), head = last - hints->numbered;
    bool named = evt_word_in(words, last, " name nom nombre ");
    bool alone = words->count == 1;
    hints->name = named && last == words->leaf;
    hints->place = evt_words_have(words, words->leaf, PLACES) ||
                   (hints->id && evt_word_in(words, last - 1, " location "));
    hints->personal =
        evt_words_have(words, 0, PERSONAL) || evt_word_in(words, head, PERSONAL_AT_END) ||
        (named &&
         (evt_word_in(words, last - 1, NAME_PARTS) || evt_word_in(words, last - 1, PERSONS) ||
          evt_word_in(words, last - 1, " author owner sender "))) ||
        (alone && evt_word_in(words, 0, " first last middle ")) ||
        (words->leaf > 0 && evt_word_in(words, words->leaf - 1, " name identifier ")) ||
        (hints->birth && hints->id);
}

static void read_outcome(evt_name_hints *hints, const evt_words *words) {
    size_t last = last_of(words);
    hints->label = evt_words_have(words, 0, LABELS);
    hints->target = evt_word_in(words, last, TARGETS) || evt_word_in(words, 0, " default ");
    hints->ending = hints->death || evt_words_have(words, 0, ENDINGS) ||
                    (evt_words_have(words, 0, " length ") && evt_words_have(words, 0, " stay "));
    for (size_t i = 0; i < words->count; i++)
        hints->ending |= strstr(words->of[i], "discharge") != NULL;
    hints->status = evt_words_have(words, 0, STATUSES) && !evt_words_have(words, 0, STANDINGS);
    hints->split = (words->count == 1 && evt_word_in(words, 0, " split fold ")) ||
                   evt_words_have(words, 0, " eval ");
    hints->summary = evt_words_have(words, 0, SUMMARIES);
    hints->accrued = evt_words_have(words, words->leaf, ACCRUED);
    hints->term = evt_words_have(words, 0, TERMS);
}

/* RecBole's files declare each column's type after its name, as in "item_id:token". */
static bool cut_declared_type(evt_str *name, const char *type) {
    size_t size = strlen(type);
    if (name->size <= size || memcmp(name->data + name->size - size, type, size) != 0) return false;
    name->size -= size;
    return true;
}

evt_name_hints evt_hints_of(const char *name) {
    evt_str bare = evt_str_of(name);
    evt_name_hints hints = {0};
    cut_declared_type(&bare, ":token_seq");
    bool token = cut_declared_type(&bare, ":token"), real = cut_declared_type(&bare, ":float");
    evt_words words;
    evt_words_split(&words, bare);
    read_referent(&hints, &words);
    read_kind(&hints, &words);
    read_time(&hints, &words);
    read_personal(&hints, &words);
    read_outcome(&hints, &words);
    /* Its converters declare an age or a year a token too. */
    if (token && !hints.measure) hints.code = true;
    if (real) hints.code = false;
    if (real) hints.measure = !hints.time;
    return hints;
}

bool evt_name_is_key(const char *column, const char *table, const char *reference) {
    return evt_names_alike(column, "id") && evt_words_shared(reference, table, IDS) > 0;
}

bool evt_table_names_owners(const char *table) {
    evt_words words;
    evt_words_split(&words, evt_str_of(table));
    for (size_t i = 0; i < words.count; i++) {
        char *end = strrchr(words.of[i], ' ') - 1;
        if (*end == 's') memcpy(end, " ", 2);
    }
    size_t last = last_of(&words);
    return evt_word_in(&words, last, PERSONS) || evt_word_in(&words, last, HOLDERS) ||
           evt_words_have(&words, 0, " profile demographic ");
}

size_t evt_times_share_words(const char *a, const char *b) {
    return evt_words_shared(
        a, b, " time date datetime timestamp at of year month day hour minute second ");
}
