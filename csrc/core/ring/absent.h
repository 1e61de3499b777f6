/* The members that a list of bare names or weights has dropped, as in a rolling restart.
 *
 * One that comes back must be as it was, or this client would disagree with one that never saw it
 * go. A record never changes once it is made, so snapshots share it. NULL is the empty record. */
#ifndef MB_ABSENT_H
#define MB_ABSENT_H

#include "core/ring/labels.h"

#define MB_MOST_ABSENT 1024

typedef struct {
    mb_roster roster; /* ids rise in the order of leaving */
    mb_labels borrowed_labels;
    size_t size; /* in bytes, with the members */
    atomic_size_t references;
} mb_absent;

/* Makes a record of the last MB_MOST_ABSENT of these members, which somebody else also holds. */
MB_CHECKED mb_status mb_absent_new(const mb_layout *layout, mb_member *const *members, size_t count,
                                   mb_absent **made);
mb_absent *mb_absent_retain(mb_absent *absent);
void mb_absent_release(mb_absent *absent, mb_member **dead);

/* NULL if the name is not remembered. */
static inline const mb_spec *mb_absent_find(const mb_absent *absent, mb_bytes name) {
    const uint32_t id = absent ? mb_roster_find(&absent->roster, name) : MB_NOBODY;
    return absent && id != MB_NOBODY ? &absent->roster.seats[id].member->spec : NULL;
}

#endif
