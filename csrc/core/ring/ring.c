#include "core/ring/ring.h"

#include "core/util/sort_with_ties.h"

mb_ring *mb_ring_new(const mb_options *options) {
    mb_ring *ring = mb_allocate_zeroed(1, sizeof *ring);
    if (ring) {
        ring->options = *options;
        ring->scheme = options->scheme;
        ring->slots = options->slots;
        ring->version = mb_next_serial();
        atomic_init(&ring->references, 1);
    }
    return ring;
}

mb_ring *mb_ring_clone(const mb_ring *ring) {
    mb_ring *clone = mb_ring_new(&ring->options);
    if (!clone) {
        return NULL;
    }
    const mb_table_hooks *table = ring->scheme->table;
    clone->slots = ring->slots;
    if ((table && table->clone(clone, ring) != MB_OK) ||
        mb_hash_table_copy(&clone->borrowed_labels, &ring->borrowed_labels) != MB_OK ||
        mb_roster_copy(&clone->roster, &ring->roster) != MB_OK) {
        mb_ring_release(clone);
        return NULL;
    }
    clone->owners = ring->owners;
    clone->full_weights = ring->full_weights;
    clone->zoned = ring->zoned;
    clone->vnodes = ring->vnodes;
    clone->heaviest = ring->heaviest;
    clone->next_listed = ring->next_listed;
    return clone;
}

mb_ring *mb_ring_retain(const mb_ring *ring) {
    mb_ring *held = (mb_ring *)ring;
    atomic_fetch_add_explicit(&held->references, 1, memory_order_relaxed);
    return held;
}

void mb_ring_release(mb_ring *ring) {
    if (ring && atomic_fetch_sub_explicit(&ring->references, 1, memory_order_acq_rel) == 1) {
        mb_member *dead = NULL;
        mb_ring_drop_caches(ring);
        if (ring->scheme->table) {
            ring->scheme->table->free(ring);
        }
        mb_free(ring->borrowed_labels.entries);
        mb_absent_release(ring->absent, &dead);
        mb_roster_clear(&ring->roster, &dead);
        mb_members_bury(dead);
        mb_free(ring);
    }
}

size_t mb_ring_size_of(const mb_ring *ring) {
    return sizeof *ring + (ring->scheme->table ? ring->scheme->table->size_of(ring) : 0) +
           mb_roster_size(&ring->roster) + mb_hash_table_size(&ring->borrowed_labels) +
           (ring->absent ? ring->absent->size : 0) + atomic_load(&ring->zones_size);
}

const void *mb_ring_fill_cache(const mb_ring *ring, mb_cache cache, void *built) {
    void *earlier = NULL;
    if (built &&
        !atomic_compare_exchange_strong(&((mb_ring *)ring)->caches[cache], &earlier, built)) {
        mb_free(built);
        return earlier;
    }
    return built;
}

void mb_ring_drop_caches(mb_ring *ring) {
    atomic_store_explicit(&ring->zones_size, 0, memory_order_relaxed);
    for (size_t cache = 0; cache < MB_CACHES; cache++) {
        mb_free(atomic_load_explicit(&ring->caches[cache], memory_order_relaxed));
        atomic_store_explicit(&ring->caches[cache], NULL, memory_order_relaxed);
    }
}

static bool has_smaller_name(const void *roster, uint32_t a, uint32_t b) {
    return mb_bytes_compare(mb_roster_name(roster, a), mb_roster_name(roster, b)) < 0;
}

static mb_alphabet *new_alphabet(const mb_roster *roster, const mb_ranked *sorted) {
    const size_t entries = (size_t)roster->count + roster->ids;
    mb_alphabet *alphabet = mb_allocate_zeroed(sizeof *alphabet + entries * sizeof(uint32_t), 1);
    if (alphabet) {
        uint32_t *ids = (uint32_t *)(alphabet + 1);
        int32_t *ranks = (int32_t *)(ids + roster->count);
        for (uint32_t rank = 0; rank < roster->count; rank++) {
            ids[rank] = sorted[rank].item;
            ranks[ids[rank]] = (int32_t)rank;
        }
        *alphabet = (mb_alphabet){ids, ranks};
    }
    return alphabet;
}

mb_status mb_sort_names(const mb_ring *ring, mb_pace *pace) {
    if (atomic_load_explicit(&ring->caches[MB_CACHE_ALPHABET], memory_order_acquire)) {
        return MB_OK;
    }
    const mb_roster *roster = &ring->roster;
    mb_ranked *members = mb_allocate_zeroed(roster->count, sizeof *members);
    if (!members) {
        return MB_NO_MEMORY;
    }
    for (uint32_t id = 0, count = 0; id < roster->ids; id++) {
        if (roster->seats[id].member) {
            members[count++].item = id;
        }
    }
    mb_status status =
        mb_sort_with_ties(&members, roster->count, (mb_ties){has_smaller_name, roster}, pace);
    if (status == MB_OK &&
        !mb_ring_fill_cache(ring, MB_CACHE_ALPHABET, new_alphabet(roster, members))) {
        status = MB_NO_MEMORY;
    }
    mb_free(members);
    return status;
}

const mb_alphabet *mb_ring_alphabet(const mb_ring *ring) {
    return mb_sort_names(ring, NULL) == MB_OK ? atomic_load(&ring->caches[MB_CACHE_ALPHABET])
                                              : NULL;
}

static bool wins_tie(const void *context, uint32_t a, uint32_t b) {
    const mb_ring *ring = context;
    return mb_layout_prefers(ring->options.layout, &ring->roster.seats[a], &ring->roster.seats[b]);
}

mb_ties mb_ring_ties(const mb_ring *ring) { return (mb_ties){wins_tie, ring}; }

static mb_bytes tagged_part(mb_bytes key, const uint8_t tag[2]) {
    const uint8_t *open = memchr(key.data, tag[0], key.size);
    if (!open) {
        return key;
    }
    const uint8_t *start = open + 1;
    const uint8_t *close = memchr(start, tag[1], key.size - (size_t)(start - key.data));
    return close && close > start ? (mb_bytes){start, (size_t)(close - start)} : key;
}

static MB_NOINLINE void hash_tagged_parts(const mb_options *options, const mb_bytes *keys,
                                          size_t count, uint64_t *positions) {
    mb_bytes parts[MB_BLOCK / 4];
    for (size_t done = 0; done < count; done += MB_LENGTH(parts)) {
        const size_t taken = MB_MIN(count - done, MB_LENGTH(parts));
        for (size_t i = 0; i < taken; i++) {
            parts[i] = options->tagged ? tagged_part(keys[done + i], options->tag)
                                       : options->layout->hashed_part(keys[done + i]);
        }
        options->layout->hash_keys(parts, taken, options->seed, positions + done);
    }
}

void mb_ring_positions(const mb_ring *ring, const mb_bytes *keys, size_t count,
                       uint64_t *positions) {
    const mb_options *options = &ring->options;
    if (options->tagged || options->layout->hashed_part) {
        hash_tagged_parts(options, keys, count, positions);
    } else if (options->layout->reduce_keys) {
        options->layout->reduce_keys(keys, count, MB_MAX(ring->slots, 1), positions);
    } else {
        options->layout->hash_keys(keys, count, options->seed, positions);
    }
    if (options->layout->after) {
        for (size_t i = 0; i < count; i++) {
            positions[i]++;
        }
    }
}

/* To treat the key as a block of one would add a quarter to `get` on a ring with a hash tag. */
MB_FLATTEN uint64_t mb_any_key_position(const mb_ring *ring, mb_bytes key) {
    const mb_options *options = &ring->options;
    if (options->layout->hashes_by_xxh3) {
        return mb_xxh3(options->tagged ? tagged_part(key, options->tag) : key, options->seed);
    }
    uint64_t position;
    mb_ring_positions(ring, &key, 1, &position);
    return position;
}

void mb_ring_owners(const mb_ring *ring, const mb_bytes *keys, size_t count, uint32_t *owners) {
    if (ring->owners == 0) {
        memset(owners, 0xFF, count * sizeof *owners);
        return;
    }
    uint64_t positions[MB_BLOCK];
    mb_ring_positions(ring, keys, count, positions);
    if (ring->scheme->owners) {
        ring->scheme->owners(ring, positions, count, owners);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        owners[i] = ring->scheme->owner(ring, keys[i], positions[i]);
    }
}

mb_status mb_ring_shares(const mb_ring *ring, double *shares, mb_pace *pace) {
    for (uint32_t id = 0; id < ring->roster.ids; id++) {
        shares[id] = 0;
    }
    return ring->owners ? ring->scheme->shares(ring, shares, pace) : MB_OK;
}
