/* Consistent hashing with bounded loads (Mirrokni, Thorup and Zadimoghaddam, arXiv 1608.01350),
 * for a fixed set of keys. */
#include "core/work/allocate.h"

#include "core/ring/steps.h"
#include "core/util/sort_with_ties.h"

typedef struct {
    mb_walk *walk;
    mb_pace *pace;
    double budget;      /* the factor times the number of keys */
    uint32_t *loads;    /* by id */
    uint32_t walked_to; /* where the walk stopped for the last key that needed it */
} allocation;

/* A whole number is below ceil(x) just if it is below x. */
static bool has_room(const allocation *self, uint32_t id) {
    const mb_ring *ring = self->walk->ring;
    const double vnodes = (double)(int64_t)ring->roster.seats[id].vnodes;
    return (double)self->loads[id] < self->budget * vnodes / (double)(int64_t)ring->vnodes;
}

static bool key_before(const void *context, uint32_t a, uint32_t b) {
    const mb_bytes *keys = context;
    const int order = mb_bytes_compare(keys[a], keys[b]);
    return order ? order < 0 : a < b;
}

static mb_status place_key(allocation *self, mb_bytes key, uint64_t position, uint32_t *owner) {
    mb_walk *walk = self->walk;
    const mb_ring *ring = walk->ring;
    /* Loads only rise, so a key with the same order as the last goes on from where that stopped. */
    const bool resumes = self->walked_to != MB_NOBODY && position == walk->probes[0] &&
                         (ring->scheme->has_vnodes || mb_bytes_equal(key, walk->key));
    *owner = resumes ? self->walked_to : ring->scheme->owner(ring, key, position);
    uint64_t steps = mb_steps_to_find_owner(ring);
    if (!has_room(self, *owner)) {
        if (!resumes) {
            mb_walk_start_at(walk, key, position);
            steps += mb_steps_to_start_walk(walk);
        }
        do {
            *owner = mb_walk_next(walk);
            steps += mb_steps_to_pass_member(ring);
        } while (*owner != MB_NOBODY && !has_room(self, *owner));
        if (*owner == MB_NOBODY) {
            return walk->status == MB_OK ? MB_NO_OWNER : walk->status;
        }
        self->walked_to = *owner;
    }
    self->loads[*owner]++;
    return mb_count_steps(self->pace, steps);
}

mb_status mb_allocate_keys(mb_walk *walk, double factor, const mb_bytes *keys, uint32_t count,
                           uint32_t *rows, uint32_t *owners, mb_pace *pace) {
    const mb_ring *ring = walk->ring;
    const mb_layout *layout = ring->options.layout;
    if (count && ring->owners == 0) {
        return MB_NO_OWNER;
    }
    allocation self = {walk, pace, factor * count,
                       mb_allocate_zeroed(ring->roster.ids, sizeof *self.loads), MB_NOBODY};
    /* An anticlockwise layout stores positions inverted. Sort them as users see them. */
    const uint64_t inversion = layout->anticlockwise ? UINT64_MAX : 0;
    mb_ranked *queue = mb_allocate(count, sizeof *queue);
    mb_status status = self.loads && queue ? MB_OK : MB_NO_MEMORY;
    for (uint32_t row = 0; row < count && status == MB_OK; row++) {
        const uint64_t position = mb_key_position(ring, keys[row]);
        queue[row] = (mb_ranked){(position - layout->after) ^ inversion, row};
        status = mb_count_steps(pace, 50 + (uint64_t)keys[row].size);
    }
    if (status == MB_OK) {
        status = mb_sort_with_ties(&queue, count, (mb_ties){key_before, keys}, pace);
    }
    for (uint32_t i = 0; i < count && status == MB_OK; i++) {
        rows[i] = queue[i].item;
        status =
            place_key(&self, keys[rows[i]], (queue[i].key ^ inversion) + layout->after, &owners[i]);
    }
    mb_free(queue);
    mb_free(self.loads);
    return status;
}
