#include "stats/scaling.h"

#include <math.h>

#define EPSILON 1e-8
#define FEWEST_TO_CHOOSE 30

const char *const *evt_distribution_names(evtok_distribution distribution) {
    static const char *const names[EVT_DISTRIBUTIONS][3] = {
        [EVTOK_NORMAL] = {"normal", "mean", "var"},
        [EVTOK_LOGNORMAL] = {"lognormal", "mu", "sigma2"},
        [EVTOK_GAMMA] = {"gamma", "alpha", "beta"},
        [EVTOK_MINMAX] = {"minmax", "min", "max"},
    };
    return names[distribution];
}

static double at_least(double value, double floor) {
    return value < floor ? floor : value;
}

/* NaN for a bound means none. */
static double clamp(double value, double low, double high) {
    return at_least(value > high ? high : value, low);
}

static double centre_of(const evtok_scaling *scaling) {
    if (scaling->distribution == EVTOK_IDENTITY) return 0;
    const double *parameters = scaling->parameters;
    return scaling->distribution == EVTOK_GAMMA ? parameters[0] * parameters[1] : parameters[0];
}

static double spread_of(const evtok_scaling *scaling) {
    double first = scaling->parameters[0], second = scaling->parameters[1];
    switch (scaling->distribution) {
    case EVTOK_NORMAL:
    case EVTOK_LOGNORMAL:
        return sqrt(at_least(second, EPSILON));
    case EVTOK_GAMMA:
        return sqrt(at_least(first * (second * second), EPSILON));
    case EVTOK_MINMAX:
        return at_least(second - first, EPSILON);
    default:
        return 1;
    }
}

double evtok_scale(const evtok_scaling *scaling, double number, int clip) {
    if (clip) number = clamp(number, scaling->low, scaling->high);
    if (scaling->distribution == EVTOK_LOGNORMAL) number = log(at_least(number, EPSILON));
    return (number - centre_of(scaling)) / spread_of(scaling);
}

double evtok_unscale(const evtok_scaling *scaling, double scaled) {
    double number = scaled * spread_of(scaling) + centre_of(scaling);
    return scaling->distribution == EVTOK_LOGNORMAL ? exp(number) : number;
}

double evt_scaling_slope(const evtok_scaling *scaling, double scaled) {
    if (scaling->distribution != EVTOK_LOGNORMAL || isnan(scaled)) return spread_of(scaling);
    return spread_of(scaling) * at_least(evtok_unscale(scaling, scaled), EPSILON);
}

typedef struct {
    double mean, variance;
} moments;

/* Of the clamped values, or of their logarithms. Sums are taken around the median, which is within
 * a standard deviation of the mean, so one pass loses no precision. */
static moments moments_of(evt_sorted values, double low, double high, bool logarithms) {
    double previous = clamp(values.values[values.count / 2], low, high);
    double origin = logarithms ? log(previous) : previous, offset = 0, sum = 0, squares = 0;
    for (size_t i = 0; i < values.count; i++) {
        double value = clamp(values.values[i], low, high);
        if (value != previous) offset = (logarithms ? log(value) : value) - origin;
        previous = value;
        sum += offset;
        squares += offset * offset;
    }
    double shift = sum / (double)values.count;
    return (moments){origin + shift, at_least(squares / (double)values.count - shift * shift, 0)};
}

static moments log_moments_of(evt_sorted values, double low, double high) {
    if (high <= 0) return (moments){0, 1};
    size_t skipped = low > 0 ? 0 : evt_rank_through(values, 0);
    return moments_of((evt_sorted){values.values + skipped, values.count - skipped}, low, high,
                      true);
}

static evtok_scaling fit_within(evt_sorted values, double low, double high,
                                evtok_distribution distribution) {
    evtok_scaling out = {distribution, {low, high}, low, high};
    if (distribution == EVTOK_MINMAX) return out;
    moments found = distribution == EVTOK_LOGNORMAL ? log_moments_of(values, low, high)
                                                    : moments_of(values, low, high, false);
    out.parameters[0] = found.mean;
    out.parameters[1] = found.variance;
    if (distribution != EVTOK_GAMMA) return out;
    out.parameters[0] = found.mean * found.mean / at_least(found.variance, EPSILON);
    out.parameters[1] = found.variance / at_least(found.mean, EPSILON);
    return out;
}

bool evt_fit_scaling(evtok_scaling *out, evt_sorted values, evt_clip clip,
                     evtok_distribution distribution) {
    if (values.count == 0) {
        *out = (evtok_scaling){EVTOK_NORMAL, {1, 1}, 0, 0};
        return false;
    }
    double low = evt_quantile(values.values, values.count, clip.low);
    double high = evt_quantile(values.values, values.count, clip.high);
    bool needs_positive = distribution == EVTOK_LOGNORMAL || distribution == EVTOK_GAMMA;
    *out = fit_within(values, low, high, needs_positive && low < 0 ? EVTOK_NORMAL : distribution);
    if (isfinite(centre_of(out)) && isfinite(spread_of(out))) return true;
    /* The sums overflowed, and such a scaling would give every number the value 0 or NaN. */
    *out = (evtok_scaling){EVTOK_NORMAL, {1, 1}, low, high};
    return false;
}

static double nearest_quantile(evt_sorted values, double share) {
    return values.values[(size_t)((double)(values.count - 1) * share + 0.5)];
}

/* How far the scaled percentiles are from those of a standard normal distribution. */
static double misfit(evt_sorted values, double low, double high, evtok_distribution distribution) {
    static const struct {
        double percent, normal;
    } marks[] = {
        {0.1, -3.090232306167813}, {1, -2.3263478740408408},  {5, -1.6448536269514729},
        {10, -1.2815515655446004}, {25, -0.6744897501960817}, {50, 0},
        {75, 0.6744897501960817},  {90, 1.2815515655446004},  {95, 1.6448536269514722},
        {99, 2.3263478740408408},  {99.9, 3.090232306167813},
    };
    const size_t n_marks = sizeof marks / sizeof *marks;
    evtok_scaling scaling = fit_within(values, low, high, distribution);
    double squares = 0;
    for (size_t i = 0; i < n_marks; i++) {
        double value = nearest_quantile(values, marks[i].percent / 100);
        double error = evtok_scale(&scaling, value, true) - marks[i].normal;
        squares += error * error;
    }
    return sqrt(squares / (double)n_marks);
}

/* Gamma scales as the normal does, and so is never better. */
evtok_distribution evt_choose_distribution(evt_sorted values, evt_clip clip) {
    if (values.count < FEWEST_TO_CHOOSE) return EVTOK_NORMAL;
    double low = nearest_quantile(values, clip.low), high = nearest_quantile(values, clip.high);
    if (low < 0) return EVTOK_NORMAL;
    double minmax = misfit(values, low, high, EVTOK_MINMAX);
    /* Percentages that crowd at the top, as oxygen saturation does. */
    double ninetieth = clamp(nearest_quantile(values, 0.9), low, high);
    if (high <= 100 && ninetieth > low + 0.8 * (high - low) && minmax < 2) return EVTOK_MINMAX;

    double normal = misfit(values, low, high, EVTOK_NORMAL);
    double lognormal = low > 0 ? misfit(values, low, high, EVTOK_LOGNORMAL) : INFINITY;
    if (minmax < normal && minmax < lognormal) return EVTOK_MINMAX;
    return lognormal < normal ? EVTOK_LOGNORMAL : EVTOK_NORMAL;
}
