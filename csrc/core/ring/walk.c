#include "core/ring/walk.h"

/* What it costs to place one vnode again, in slots that a cursor could pass instead. */
enum { XXH3_VNODE_COST = 1, OTHER_VNODE_COST = 32, LEAST_PATIENCE = 128 };

bool mb_ring_has_order(const mb_ring *ring) { return ring->scheme->measure; }

mb_status mb_walk_open(mb_walk *walk, const mb_ring *ring) {
    walk->ring = ring;
    walk->available = ring->owners;
    walk->left = 0;
    walk->words = ring->roster.ids / 64 + 1;
    walk->ranking.entries = NULL;
    walk->seen = MB_ROOM(walk->nearby_sets, 2 * walk->words);
    walk->excluded = walk->seen ? walk->seen + walk->words : NULL;
    walk->status = !mb_ring_has_order(ring) ? MB_NO_ORDER : walk->seen ? MB_OK : MB_NO_MEMORY;
    return walk->status;
}

void mb_walk_close(mb_walk *walk) {
    mb_free_room(walk->seen, walk->nearby_sets);
    mb_free_room(walk->ranking.entries, walk->nearby_ranking);
}

void mb_walk_exclude(mb_walk *walk, mb_bytes name) {
    uint32_t id = mb_roster_find(&walk->ring->roster, name);
    if (id == MB_NOBODY || walk->ring->roster.seats[id].vnodes == 0) {
        return;
    }
    if (!mb_walk_excludes(walk)) {
        memset(walk->excluded, 0, walk->words * sizeof *walk->excluded);
    }
    walk->available -= !mb_bit(walk->excluded, id);
    mb_set_bit(walk->excluded, id);
}

void mb_walk_start_at(mb_walk *walk, mb_bytes key, uint64_t position) {
    const mb_ring *ring = walk->ring;
    if (mb_walk_excludes(walk)) {
        memcpy(walk->seen, walk->excluded, walk->words * sizeof *walk->seen);
    } else if (walk->words <= 4) {
        memset(walk->seen, 0, 4 * sizeof *walk->seen); /* a fixed size needs no call */
    } else {
        memset(walk->seen, 0, walk->words * sizeof *walk->seen);
    }
    walk->key = key;
    walk->left = walk->status == MB_OK ? walk->available : 0;
    walk->groups = NULL;
    walk->table = &ring->table;
    walk->tier = walk->head_count = 0;
    walk->ranked = false;
    walk->passed = walk->patience = LEAST_PATIENCE + (size_t)ring->roster.ids;
    walk->probes[0] = position;
    if (walk->left && ring->scheme->start) {
        ring->scheme->start(walk);
    }
}

MB_FLATTEN void mb_walk_start(mb_walk *walk, mb_bytes key) {
    mb_walk_start_at(walk, key, mb_key_position(walk->ring, key));
}

void mb_walk_narrow(mb_walk *walk, const mb_table *table, const uint8_t *tiers, uint32_t tier) {
    mb_heap *ranking = &walk->ranking;
    walk->tiers = tiers;
    walk->tier = tier;
    if (walk->ranked) {
        size_t count = 0;
        for (size_t i = 0; i < ranking->count; i++) {
            ranking->entries[count] = ranking->entries[i];
            count += tiers[ranking->entries[i].item] >= tier;
        }
        ranking->count = count;
        mb_heap_arrange(ranking);
    } else if (walk->ring->scheme->advance) {
        walk->table = table;
        for (size_t probe = 0; probe < walk->ring->options.probes; probe++) {
            walk->cursors[probe] = mb_table_find(table, walk->probes[probe]);
        }
    }
}

static bool is_unseen(const mb_walk *walk, uint32_t id) {
    return walk->ring->roster.seats[id].vnodes && (!walk->tier || walk->tiers[id] >= walk->tier) &&
           !mb_bit(walk->seen, mb_walk_mark(walk->groups, id));
}

/* 1 if the member is new to this walk, and is now written to `*chosen`. */
static size_t yield_if_unseen(mb_walk *walk, uint32_t id, uint32_t *chosen) {
    if (!is_unseen(walk, id)) {
        return 0;
    }
    mb_set_bit(walk->seen, mb_walk_mark(walk->groups, id));
    *chosen = id;
    return 1;
}

/* Most walks end within a few members, and a scheme finds those much faster than it ranks all. */
static size_t take_from_head(mb_walk *walk, size_t wanted, uint32_t *ids) {
    enum { SPARE = 3 };
    const mb_ring *ring = walk->ring;
    const uint32_t longest = MB_MIN(ring->owners, MB_MOST_QUICK);
    size_t count = 0;
    for (;;) {
        for (size_t i = 0; i < walk->head_count && count < wanted; i++) {
            count += yield_if_unseen(walk, walk->head[i], &ids[count]);
        }
        const uint32_t length =
            walk->head_count ? longest : (uint32_t)MB_MIN(wanted + SPARE, longest);
        if (count == wanted || length == walk->head_count ||
            !ring->scheme->first_few(ring, walk->key, walk->probes[0], NULL, length, walk->head)) {
            return count;
        }
        walk->head_count = length;
    }
}

/* Whether the cursors should go on. A light member's next vnode can be far round the ring, so once
 * they have spent what it would cost to hash all the unseen vnodes again, we do that instead. */
static bool renew_patience(mb_walk *walk) {
    const mb_ring *ring = walk->ring;
    if (!ring->scheme->advance) {
        return false;
    }
    uint64_t cost = 0;
    for (uint32_t id = 0; id < ring->roster.ids; id++) {
        cost += is_unseen(walk, id) ? ring->roster.seats[id].vnodes : 0;
    }
    cost *= ring->options.layout->hashes_by_xxh3 ? XXH3_VNODE_COST : OTHER_VNODE_COST;
    walk->patience = walk->passed;
    walk->passed *= 2;
    return cost > walk->passed;
}

/* With a subset, it ranks all of that instead. */
static mb_status rank_unseen(mb_walk *walk, const mb_subset *subset) {
    const mb_ring *ring = walk->ring;
    mb_heap *ranking = &walk->ranking;
    if (!ranking->entries) {
        ranking->entries = MB_ROOM(walk->nearby_ranking, ring->owners);
    }
    if (!ranking->entries) {
        return MB_NO_MEMORY;
    }
    size_t count = 0;
    for (; subset && count < subset->count; count++) {
        ranking->entries[count].item = subset->ids[count];
    }
    for (uint32_t id = 0; !subset && id < ring->roster.ids; id++) {
        if (is_unseen(walk, id)) {
            ranking->entries[count++].item = id;
        }
    }
    ranking->count = count;
    mb_status status = ring->scheme->measure(walk);
    if (status == MB_OK) {
        mb_heap_arrange(ranking);
        walk->ranked = true;
    }
    return status;
}

void mb_walk_only(mb_walk *walk, const mb_subset *subset) {
    if (walk->ring->scheme->has_vnodes) {
        mb_walk_narrow(walk, &subset->table, subset->tiers, subset->tier);
    } else if (walk->status == MB_OK) {
        walk->status = rank_unseen(walk, subset);
    }
    walk->left = walk->status == MB_OK ? subset->count : 0;
}

/* Finishes a take that has `count` members, when the cursors ran out of patience or the scheme has
 * none. */
static MB_NOINLINE size_t take_slowly(mb_walk *walk, size_t count, size_t wanted, uint32_t *ids) {
    while (count < wanted && !walk->ranked && renew_patience(walk)) {
        count += walk->ring->scheme->advance(walk, wanted - count, ids + count);
    }
    if (count < wanted && !walk->ranked) {
        walk->status = rank_unseen(walk, NULL);
    }
    while (count < wanted && walk->status == MB_OK) {
        count += yield_if_unseen(walk, mb_heap_pop(&walk->ranking).item, &ids[count]);
    }
    return count;
}

size_t mb_walk_take(mb_walk *walk, size_t wanted, uint32_t *ids) {
    const mb_scheme *scheme = walk->ring->scheme;
    size_t count = 0;
    wanted = MB_MIN(wanted, walk->left);
    if (wanted && scheme->advance && !walk->ranked) {
        count = scheme->advance(walk, wanted, ids);
    } else if (wanted && wanted <= MB_MOST_QUICK && scheme->first_few && !walk->ranked) {
        count = take_from_head(walk, wanted, ids);
    }
    if (count < wanted) {
        count = take_slowly(walk, count, wanted, ids);
    }
    walk->left = walk->status == MB_OK ? walk->left - (uint32_t)count : 0;
    return count;
}

mb_status mb_walk_divert(mb_walk *walk, const mb_bytes *keys, size_t count, uint32_t *owners) {
    for (size_t i = 0; i < count && mb_walk_excludes(walk); i++) {
        if (mb_bit(walk->excluded, owners[i])) {
            mb_walk_start(walk, keys[i]);
            owners[i] = mb_walk_next(walk);
        }
    }
    return walk->status;
}
