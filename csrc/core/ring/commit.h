/* The one way that a ring changes: all that can fail comes before anything that others can see. */
#ifndef MB_COMMIT_H
#define MB_COMMIT_H

#include "core/ring/ring.h"

/* One change by the holder of a reference. Start it as {.ring = ring}, and take `ring` back
 * afterwards whatever the status. Then release any lock, and call mb_edit_finish. */
struct mb_edit {
    mb_ring *ring;
    mb_pace *pace;    /* optional. If it can pause, somebody else must hold the ring too */
    bool changed;     /* whether the ring is no longer equal to what it was */
    void *culprit;    /* the handle of the member that an error is about, if any */
    mb_ring *retired; /* the snapshot that `ring` replaced */
    mb_member *dead;
};

void mb_edit_finish(mb_edit *edit);

struct mb_change {
    const uint32_t *removed; /* ids, rising */
    size_t removed_count;
    mb_seat *added; /* `member` and `listed` are set, and the names will be distinct */
    size_t added_count;
    const uint64_t *listing; /* if set, a new `listed` for each id that stays */
    bool reordered;          /* whether `listing` changes their order */
    /* If set, a new table for a scheme with `has_given_table`: each slot's place in the listing. */
    const uint32_t *owners;
    uint32_t slots;
    mb_absent *absent; /* those who are remembered afterwards */
};

MB_CHECKED mb_status mb_commit(mb_edit *edit, const mb_change *change);

/* For a scheme's `change` hook: unseats those who leave, and seats those who join. */
void mb_reseat(mb_edit *edit, mb_ring *ring, const mb_change *change);

#endif
