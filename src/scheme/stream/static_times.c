#include "scheme/stream/static_times.h"

#define YEAR_1 (-719162 * EVT_DAY)
#define YEAR_1900 (-25567 * EVT_DAY)

void evt_date_static_events(const evt_stream_model *model, int64_t *times, size_t count) {
    size_t n_static = 0;
    while (n_static < count && times[n_static] == EVT_NO_TIME)
        n_static++;
    int64_t first = n_static < count ? times[n_static] : INT64_MAX;
    int64_t time = model->static_in_1900 && first >= YEAR_1900 ? YEAR_1900 : YEAR_1;
    for (size_t i = 0; i < n_static; i++)
        times[i] = first < time ? first : time;
    /* Events at that very instant, such as a birth that is not known, must not pass for static. */
    for (size_t i = n_static; time == YEAR_1900 && i < count && times[i] == time; i++)
        times[i]++;
}

size_t evt_count_static_events(const evt_stream_model *model, const int64_t *times, size_t count) {
    int64_t time = model->static_in_1900 && count > 0 && times[0] == YEAR_1900 ? YEAR_1900 : YEAR_1;
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (times[middle] <= time) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

void evt_undate_static_events(const evt_stream_model *model, int64_t *times, size_t count) {
    size_t n_static = evt_count_static_events(model, times, count);
    for (size_t i = 0; i < n_static; i++)
        times[i] = EVT_NO_TIME;
    for (size_t i = n_static; model->static_in_1900 && i < count && times[i] == YEAR_1900 + 1; i++)
        times[i]--;
}
