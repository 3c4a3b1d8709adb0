#include "group/history.h"

int64_t evt_birth_in_profile(const evt_layouts *layouts, const evt_row *profile) {
    const evt_layout *layout = &layouts->sources[evt_row_source(profile)];
    for (const evt_slot *slot = layout->slots; slot < layout->slots + layout->n_slots; slot++) {
        if (slot->declared->role == EVT_BIRTH) return evt_row_int(profile, slot->column);
    }
    return EVT_NO_TIME;
}
