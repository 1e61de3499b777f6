#include "core/ring/absent.h"

mb_status mb_absent_new(const mb_layout *layout, mb_member *const *members, size_t count,
                        mb_absent **made) {
    mb_absent *absent = *made = count ? mb_allocate_zeroed(1, sizeof *absent) : NULL;
    if (!absent) {
        return count ? MB_NO_MEMORY : MB_OK;
    }
    atomic_init(&absent->references, 1);
    const size_t kept = MB_MIN(count, MB_MOST_ABSENT);
    mb_status status = mb_roster_reserve(&absent->roster, kept);
    for (size_t i = count - kept; i < count && status == MB_OK; i++) {
        mb_roster_put(&absent->roster, (mb_seat){.member = members[i]});
        status = mb_labels_add_borrowed(&absent->borrowed_labels, layout, &members[i]->spec);
    }
    absent->size = sizeof *absent + mb_roster_size(&absent->roster) +
                   mb_hash_table_size(&absent->borrowed_labels);
    if (status != MB_OK) {
        mb_member *none_dead = NULL;
        mb_absent_release(absent, &none_dead);
        *made = NULL;
    }
    return status;
}

mb_absent *mb_absent_retain(mb_absent *absent) {
    if (absent) {
        atomic_fetch_add_explicit(&absent->references, 1, memory_order_relaxed);
    }
    return absent;
}

void mb_absent_release(mb_absent *absent, mb_member **dead) {
    if (absent && atomic_fetch_sub_explicit(&absent->references, 1, memory_order_acq_rel) == 1) {
        mb_roster_clear(&absent->roster, dead);
        mb_free(absent->borrowed_labels.entries);
        mb_free(absent);
    }
}
