/* Yields the distinct members of a ring in a key's order of preference. `ordered`, `exclude`,
 * `replicas` and bounded loads are all filters over it. One open walk serves any number of keys. */
#ifndef MB_WALK_H
#define MB_WALK_H

#include "core/ring/ring.h"

/* The most members that mb_first_few finds. */
#define MB_MOST_QUICK 8

struct mb_walk {
    const mb_ring *ring;
    mb_status status;   /* after a failure the walk yields no more */
    uint32_t available; /* owners that are not excluded */
    uint32_t left;      /* to yield for this key */
    size_t words;       /* in each of the two sets of ids */
    uint64_t *seen;
    uint64_t *excluded;     /* meaningful if mb_walk_excludes */
    const uint32_t *groups; /* if set, one member is yielded for each value of groups[id] */
    mb_bytes key;
    const mb_table *table; /* that the cursors move through: the ring's, unless narrowed */
    bool ranked;          /* whether the rest come from `ranking`, and no longer from the cursors */
    size_t patience;      /* slots that the cursors may pass before we consider ranking the rest */
    size_t passed;        /* slots that they will have passed by then */
    const uint8_t *tiers; /* once narrowed, members whose entry is below `tier` are left out */
    uint32_t tier;
    uint32_t head_count; /* in a scheme without cursors, how many of the order `head` has */
    uint32_t head[MB_MOST_QUICK];
    mb_heap ranking;
    uint64_t probes[MB_MAX_PROBES];
    size_t cursors[MB_MAX_PROBES];
    uint64_t nearby_sets[128];
    mb_ranked nearby_ranking[64];
};

/* Whether it can be walked. */
bool mb_ring_has_order(const mb_ring *ring);

/* Close the walk even if this fails. */
MB_CHECKED mb_status mb_walk_open(mb_walk *walk, const mb_ring *ring);
void mb_walk_close(mb_walk *walk);

/* Leaves a member out from the next start on. A name that is not there is ignored. */
void mb_walk_exclude(mb_walk *walk, mb_bytes name);

static inline bool mb_walk_excludes(const mb_walk *walk) {
    return walk->available < walk->ring->owners;
}

/* The key is spelt as the layout wants it, and outlives the walk over it. */
void mb_walk_start(mb_walk *walk, mb_bytes key);
/* The same, from a position that mb_ring_positions could give. */
void mb_walk_start_at(mb_walk *walk, mb_bytes key, uint64_t position);
/* Yields the next members: as many as wanted, unless they run out or the walk fails. */
size_t mb_walk_take(mb_walk *walk, size_t wanted, uint32_t *ids);

/* MB_NOBODY at the end. */
static inline uint32_t mb_walk_next(mb_walk *walk) {
    uint32_t id;
    return mb_walk_take(walk, 1, &id) ? id : MB_NOBODY;
}

/* Skips ahead, for a caller that now wants only the members whose `tiers[id]` is `tier` or more.
 * `table` has just their vnodes. From here on, take no more members than are left of those. */
void mb_walk_narrow(mb_walk *walk, const mb_table *table, const uint8_t *tiers, uint32_t tier);

/* A few of a ring's members, none of them excluded. */
typedef struct {
    const uint32_t *ids;
    uint32_t count;
    mb_table table;       /* their vnodes, if the scheme has any */
    const uint8_t *tiers; /* by id: `tier` or more for just these members */
    uint32_t tier;
} mb_subset;

/* Makes a walk that has just started yield only these, at a cost that does not grow with the rest.
 */
void mb_walk_only(mb_walk *walk, const mb_subset *subset);

/* Moves each key whose owner is excluded on to its next choice. */
MB_CHECKED mb_status mb_walk_divert(mb_walk *walk, const mb_bytes *keys, size_t count,
                                    uint32_t *owners);

/* The entry of `seen` that stands for a member. */
MB_INLINE uint32_t mb_walk_mark(const uint32_t *groups, uint32_t id) {
    return groups ? groups[id] : id;
}

/* The word of the first vnode at or after a position, or NULL if that takes a longer search. */
MB_INLINE const uint64_t *mb_quick_start(const mb_table *table, uint64_t position) {
    const uint64_t *word = table->words + mb_table_home(table, position);
    const uint64_t top = position & MB_TOP_HALF;
    word += (size_t)((word[0] < top) + (word[1] < top) + (word[2] < top)) +
            (size_t)((word[3] < top) + (word[4] < top) + (word[5] < top));
    return mb_word_is_past(*word, position) ? word : NULL;
}

/* It keeps the members that it has seen in one register, a bit for each mark modulo 64. A gap
 * repeats the next vnode, so it needs a test only where marks share bits. */
MB_INLINE bool mb_take_distinct(const uint64_t *word, const uint32_t *groups, bool shared_bits,
                                size_t wanted, uint32_t ids[MB_MOST_QUICK]) {
    uint64_t seen = 0;
    for (size_t count = 0, patience = 64; count < wanted; word++, patience--) {
        if (MB_UNLIKELY(*word == MB_END || patience == 0)) {
            return false;
        }
        const uint32_t id = mb_word_owner(*word);
        const uint32_t mark = mb_walk_mark(groups, id);
        const uint64_t bit = (uint64_t)(!shared_bits || !(*word & MB_GAP)) << (mark % 64);
        bool is_new = (bit & ~seen) != 0;
        if (shared_bits && MB_UNLIKELY(bit & seen)) { /* it may be another with that bit */
            is_new = true;
            for (size_t i = 0; i < count; i++) {
                is_new &= mb_walk_mark(groups, ids[i]) != mark;
            }
        }
        ids[count] = id;
        count += is_new;
        seen |= bit;
    }
    return true;
}

/* The first `wanted` members of a key's order, without the cost of opening a walk. With `groups`,
 * only the first member of each counts. `wanted` is from 1 to MB_MOST_QUICK, and the ring has that
 * many owners or groups. Ids or groups are below `mark_count`. False if it takes a walk. */
MB_INLINE bool mb_first_few(const mb_ring *ring, mb_bytes key, uint64_t position,
                            const uint32_t *groups, uint32_t mark_count, size_t wanted,
                            uint32_t ids[MB_MOST_QUICK]) {
    const mb_scheme *scheme = ring->scheme;
    if (MB_LIKELY(scheme->has_arcs)) {
        const uint64_t *start = mb_quick_start(&ring->table, position);
        return start && (mark_count > 64 ? mb_take_distinct(start, groups, true, wanted, ids)
                                         : mb_take_distinct(start, groups, false, wanted, ids));
    }
    return scheme->first_few && scheme->first_few(ring, key, position, groups, wanted, ids);
}

#endif
