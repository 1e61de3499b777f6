/* A snapshot: options, members and table. It is reference-counted, and changes in place only while
 * it has one holder, so whoever holds a reference sees one membership throughout. */
#ifndef MB_RING_H
#define MB_RING_H

#include "core/hash/xxh3.h"
#include "core/ring/absent.h"
#include "core/ring/scheme.h"
#include "core/ring/table.h"
#include "core/util/divisor.h"

/* Worked out from the members on first use, and dropped by the next change. */
typedef enum { MB_CACHE_ALPHABET, MB_CACHE_ZONES, MB_CACHE_SCHEME, MB_CACHES } mb_cache;

/* The id of each slot's owner, in `width` bytes: 1, 2 or 4. */
typedef struct {
    void *owners;
    unsigned width;
} mb_slot_table;

MB_INLINE uint32_t mb_slot_table_owner(mb_slot_table table, size_t slot) {
    return table.width == 1   ? ((const uint8_t *)table.owners)[slot]
           : table.width == 2 ? ((const uint16_t *)table.owners)[slot]
                              : ((const uint32_t *)table.owners)[slot];
}

struct mb_ring {
    mb_table table; /* of vnodes, and empty if the scheme has none */
    mb_roster roster;
    bool position_is_xxh3; /* of all a key's bytes. False while it has no owners */
    mb_options options;
    const mb_scheme *scheme;
    mb_slot_table slot_table; /* only with `has_slot_table`, and only once it has owners */
    uint32_t slots;           /* 0 unless the scheme has slots */
    mb_divisor by_slots;
    void *state;               /* whatever else the scheme's hooks keep */
    mb_labels borrowed_labels; /* in native layouts, those that are not their member's name */
    mb_absent *absent;         /* members that were dropped and may come back */
    uint32_t full_weights;     /* members whose weight is `least_full_weight` or more */
    mb_fleet fleet;            /* only for `whole_fleet` layouts */
    uint32_t owners;           /* members that have vnodes */
    uint32_t zoned;            /* members that have a zone */
    uint64_t vnodes;           /* of all members */
    uint64_t heaviest;         /* no member has more vnodes */
    uint64_t next_listed;
    uint64_t version; /* new for each snapshot, and after each change to one */
    _Atomic(void *) caches[MB_CACHES];
    atomic_size_t zones_size; /* in bytes: of the one cache that can be as large as the table */
    atomic_size_t references;
};

/* An empty ring, or NULL without memory. */
mb_ring *mb_ring_new(const mb_options *options);
/* The same table and members with one holder, for mb_commit to edit and publish. NULL without
 * memory. */
mb_ring *mb_ring_clone(const mb_ring *ring);
mb_ring *mb_ring_retain(const mb_ring *ring);
/* Takes NULL. It may block, so hold no lock. */
void mb_ring_release(mb_ring *ring);
size_t mb_ring_size_of(const mb_ring *ring);

/* Takes one block for mb_free, or NULL, and returns what the cache then has. Threads may race. */
const void *mb_ring_fill_cache(const mb_ring *ring, mb_cache cache, void *built);
void mb_ring_drop_caches(mb_ring *ring);

MB_INLINE const void *mb_ring_cached(const mb_ring *ring, mb_cache cache,
                                     void *(*build)(const mb_ring *ring)) {
    const void *cached = atomic_load_explicit(&ring->caches[cache], memory_order_acquire);
    return MB_LIKELY(cached) ? cached : mb_ring_fill_cache(ring, cache, build(ring));
}

/* The members in the order of their names' bytes. */
typedef struct {
    const uint32_t *ids;  /* by rank */
    const int32_t *ranks; /* by id */
} mb_alphabet;

/* Makes the alphabet with pauses, so that mb_ring_alphabet then has it ready. */
MB_CHECKED mb_status mb_sort_names(const mb_ring *ring, mb_pace *pace);
/* NULL without memory. */
const mb_alphabet *mb_ring_alphabet(const mb_ring *ring);

/* The layout's tie rule, over ids. */
mb_ties mb_ring_ties(const mb_ring *ring);

/* Check each key that is not null before you trust its owner. A key that fails still gets one. */
MB_INLINE bool mb_ring_takes_key(const mb_ring *ring, mb_bytes key) {
    return MB_LIKELY(!ring->options.layout->takes_key) || ring->options.layout->takes_key(key);
}

/* The keys below are spelt as the layout wants them, and there are at most MB_BLOCK. */

/* Where the search for each key starts: its position, plus 1 if the layout says `after`. */
void mb_ring_positions(const mb_ring *ring, const mb_bytes *keys, size_t count,
                       uint64_t *positions);
/* The rest of mb_key_position. */
uint64_t mb_any_key_position(const mb_ring *ring, mb_bytes key);

/* The same for one key. */
MB_INLINE uint64_t mb_key_position(const mb_ring *ring, mb_bytes key) {
    return MB_LIKELY(ring->position_is_xxh3) ? mb_xxh3(key, ring->options.seed)
                                             : mb_any_key_position(ring, key);
}

/* Probe `number`, from 1, of a key whose first position is this. */
MB_INLINE uint64_t mb_probe(uint64_t position, uint64_t number, uint64_t seed) {
    return mb_xxh3_pair(position, number, seed);
}

/* The batch kernel. In a ring without owners, every owner is MB_NOBODY. */
void mb_ring_owners(const mb_ring *ring, const mb_bytes *keys, size_t count, uint32_t *owners);

/* The same for one key. */
MB_INLINE uint32_t mb_ring_owner(const mb_ring *ring, mb_bytes key) {
    return MB_LIKELY(ring->owners) ? ring->scheme->owner(ring, key, mb_key_position(ring, key))
                                   : MB_NOBODY;
}

/* Each id's fraction of all keys. `shares` has `roster.ids` entries. */
MB_CHECKED mb_status mb_ring_shares(const mb_ring *ring, double *shares, mb_pace *pace);

#endif
