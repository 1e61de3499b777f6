#include "core/ring/commit.h"

#include <stdlib.h>

/* What it takes to seat or copy one member. */
enum { SEAT_STEPS = 100 };

void mb_edit_finish(mb_edit *edit) {
    mb_ring_release(edit->retired);
    mb_members_bury(edit->dead);
}

/* Works out the vnodes of these seats and adds them to `*total`. */
static mb_status count_vnodes(const mb_ring *ring, mb_seat *seats, size_t count, uint64_t *total) {
    const mb_options *options = &ring->options;
    for (size_t i = 0; i < count; i++) {
        mb_seat *seat = &seats[i];
        double weight = seat->member->spec.weight;
        /* In a given table a member owns its slots whatever its weight. */
        double vnodes = ring->scheme->has_given_table ? 1
                        : weight > 0 ? options->layout->count_vnodes(options, &ring->fleet, weight)
                                     : 0;
        if (ring->scheme->has_vnodes && vnodes + (double)*total > MB_MAX_VNODES) {
            return MB_TOO_MANY_VNODES;
        }
        seat->vnodes = (uint64_t)vnodes;
        *total += seat->vnodes;
        if (ring->scheme->seat) {
            ring->scheme->seat(options, seat);
        }
    }
    return MB_OK;
}

static bool borrows_label(const mb_ring *ring, const mb_seat *seat) {
    return mb_borrows_label(ring->options.layout, &seat->member->spec);
}

/* Makes sure that these seats can be admitted, to make `total` members. */
static mb_status reserve(mb_ring *ring, const mb_seat *seats, size_t count, size_t total) {
    size_t borrowers = 0;
    for (size_t i = 0; i < count; i++) {
        borrowers += borrows_label(ring, &seats[i]);
    }
    const mb_status status = mb_roster_reserve(&ring->roster, total);
    return status == MB_OK ? mb_labels_reserve(&ring->borrowed_labels, borrowers) : status;
}

static void admit(mb_ring *ring, mb_seat seat) {
    if (borrows_label(ring, &seat)) {
        mb_labels_add(&ring->borrowed_labels, seat.member->spec.key);
    }
    ring->full_weights += seat.member->spec.weight >= ring->options.least_full_weight;
    ring->owners += seat.vnodes > 0;
    ring->vnodes += seat.vnodes;
    ring->zoned += seat.member->spec.zone.data != NULL;
    ring->heaviest = MB_MAX(ring->heaviest, seat.vnodes);
    ring->next_listed = MB_MAX(ring->next_listed, seat.listed + 1);
    mb_roster_put(&ring->roster, seat);
}

static void dismiss(mb_ring *ring, uint32_t id, mb_member **dead) {
    const mb_seat *seat = &ring->roster.seats[id];
    if (borrows_label(ring, seat)) {
        mb_labels_remove(&ring->borrowed_labels, seat->member->spec.key);
    }
    ring->full_weights -= seat->member->spec.weight >= ring->options.least_full_weight;
    ring->owners -= seat->vnodes > 0;
    ring->vnodes -= seat->vnodes;
    ring->zoned -= seat->member->spec.zone.data != NULL;
    mb_roster_drop(&ring->roster, id, dead);
}

/* Once the heaviest member has left, the rest may have equal weights, which are quicker to rank. */
static void find_heaviest(mb_ring *ring) {
    if (!ring->scheme->has_vnodes && ring->heaviest * ring->owners != ring->vnodes) {
        ring->heaviest = 0;
        for (uint32_t id = 0; id < ring->roster.ids; id++) {
            ring->heaviest = MB_MAX(ring->heaviest, ring->roster.seats[id].vnodes);
        }
    }
}

static void publish(mb_edit *edit, mb_ring *ring, const mb_change *change) {
    mb_absent *earlier = ring->absent;
    ring->absent = mb_absent_retain(change->absent);
    mb_absent_release(earlier, &edit->dead);
    ring->position_is_xxh3 =
        ring->owners && !ring->options.tagged && ring->options.layout->hashes_by_xxh3;
    ring->slots = ring->scheme->grows_at_end ? ring->owners : ring->slots;
    ring->by_slots =
        ring->scheme->has_given_table && ring->slots ? mb_divisor_of(ring->slots) : (mb_divisor){0};
    ring->version = mb_next_serial();
    mb_ring_drop_caches(ring);
    if (ring != edit->ring) {
        edit->retired = edit->ring;
        edit->ring = ring;
    }
}

static int compare_listed(const void *a, const void *b) {
    uint64_t first = ((const mb_seat *)a)->listed;
    uint64_t second = ((const mb_seat *)b)->listed;
    return (first > second) - (first < second);
}

/* Writes the seats that the change leaves, in the order of listing. */
static void gather_seats(const mb_roster *roster, const mb_change *change, mb_seat *seats) {
    size_t count = 0;
    size_t skipped = 0;
    for (uint32_t id = 0; id < roster->ids; id++) {
        if (skipped < change->removed_count && change->removed[skipped] == id) {
            skipped++;
        } else if (roster->seats[id].member) {
            seats[count] = roster->seats[id];
            seats[count++].listed =
                change->listing ? change->listing[id] : roster->seats[id].listed;
        }
    }
    bool any_stay = count > 0;
    for (size_t i = 0; i < change->added_count; i++) {
        seats[count++] = change->added[i];
    }
    if (any_stay) {
        qsort(seats, count, sizeof *seats, compare_listed);
    }
}

static mb_fleet survey(const mb_seat *seats, size_t count) {
    mb_fleet fleet = {.members = (uint32_t)count};
    for (size_t i = 0; i < count; i++) {
        fleet.weighted_members += seats[i].member->spec.weight > 0;
        fleet.total_weight += (uint64_t)seats[i].member->spec.weight;
    }
    return fleet;
}

static mb_status fill(mb_edit *edit, mb_ring *ring, const mb_change *change, mb_seat *seats,
                      size_t count) {
    uint64_t total = 0;
    if (ring->options.layout->whole_fleet) {
        ring->fleet = survey(seats, count);
    }
    mb_status status = count_vnodes(ring, seats, count, &total);
    if (status == MB_OK) {
        status = reserve(ring, seats, count, count);
    }
    for (size_t i = 0; i < count && status == MB_OK; i++) {
        admit(ring, seats[i]);
        status = mb_count_steps(edit->pace, SEAT_STEPS);
    }
    const mb_table_hooks *table = ring->scheme->table;
    return status == MB_OK && table ? table->build(edit, ring, change) : status;
}

static size_t members_after(const mb_ring *ring, const mb_change *change) {
    return ring->roster.count - change->removed_count + change->added_count;
}

/* Makes a new snapshot, whose ids follow the listing. */
static mb_status rebuild(mb_edit *edit, const mb_change *change) {
    size_t count = members_after(edit->ring, change);
    if (mb_is_too_long(edit->pace, (uint64_t)count * SEAT_STEPS)) {
        return MB_TOO_LONG;
    }
    mb_seat *seats = mb_allocate(count, sizeof *seats);
    mb_ring *ring = mb_ring_new(&edit->ring->options);
    mb_status status = MB_NO_MEMORY;
    if (seats && ring) {
        gather_seats(&edit->ring->roster, change, seats);
        status = fill(edit, ring, change, seats, count);
    }
    if (status == MB_OK) {
        publish(edit, ring, change);
    } else {
        mb_ring_release(ring); /* the old snapshot and the change still hold every member */
    }
    mb_free(seats);
    return status;
}

void mb_reseat(mb_edit *edit, mb_ring *ring, const mb_change *change) {
    mb_seat *seats = ring->roster.seats;
    bool heaviest_left = false;
    /* From the last, so that numbered members' ids are vacated, and then reused, in order. */
    for (size_t i = change->removed_count; i-- > 0;) {
        heaviest_left |= seats[change->removed[i]].vnodes == ring->heaviest;
        dismiss(ring, change->removed[i], &edit->dead);
    }
    if (heaviest_left) {
        find_heaviest(ring);
    }
    for (uint32_t id = 0; change->listing && id < ring->roster.ids; id++) {
        if (seats[id].member) {
            seats[id].listed = change->listing[id];
            ring->next_listed = MB_MAX(ring->next_listed, seats[id].listed + 1);
        }
    }
    for (size_t i = 0; i < change->added_count; i++) {
        admit(ring, change->added[i]);
    }
}

/* Touches only what belongs to the changed members: in the ring itself, or in a copy of it. */
static mb_status patch(mb_edit *edit, const mb_change *change, bool in_place) {
    mb_ring *ring = in_place ? edit->ring : mb_ring_clone(edit->ring);
    mb_status status =
        ring ? reserve(ring, change->added, change->added_count, members_after(ring, change))
             : MB_NO_MEMORY;
    if (status == MB_OK && ring->scheme->table) {
        status = ring->scheme->table->change(edit, ring, change);
    } else if (status == MB_OK) {
        mb_reseat(edit, ring, change);
    }
    if (status == MB_OK) {
        publish(edit, ring, change);
    } else if (in_place) {
        ring->version = mb_next_serial(); /* the same members, but the table may have moved */
    } else {
        mb_ring_release(ring);
    }
    return status;
}

static bool must_rebuild(const mb_ring *ring, const mb_change *change) {
    const mb_layout *layout = ring->options.layout;
    return layout->whole_fleet || (change->reordered && mb_layout_follows_listing(layout)) ||
           change->owners || ring->roster.count == 0 ||
           members_after(ring, change) < ring->roster.ids / 2;
}

static mb_status commit(mb_edit *edit, const mb_change *change) {
    const mb_ring *ring = edit->ring;
    const mb_table_hooks *table = ring->scheme->table;
    if (must_rebuild(ring, change)) {
        return rebuild(edit, change);
    }
    uint64_t total = ring->vnodes;
    for (size_t i = 0; i < change->removed_count; i++) {
        total -= ring->roster.seats[change->removed[i]].vnodes;
    }
    const mb_status status = count_vnodes(ring, change->added, change->added_count, &total);
    if (status != MB_OK) {
        return status;
    }
    const uint64_t steps = table ? table->price(ring, change) : 0;
    if (steps == MB_BUILD_INSTEAD) {
        return rebuild(edit, change);
    }
    const bool in_place = atomic_load_explicit(&ring->references, memory_order_acquire) == 1 &&
                          (!table || table->changes_in_place);
    const uint64_t copying = in_place ? 0 : mb_ring_size_of(ring) / 4;
    return mb_is_too_long(edit->pace, steps + copying) ? MB_TOO_LONG
                                                       : patch(edit, change, in_place);
}

mb_status mb_commit(mb_edit *edit, const mb_change *change) {
    /* A scheme's hooks know only that the pace stopped them. */
    const mb_status status = commit(edit, change);
    return status == MB_INTERRUPTED ? mb_why_stopped(edit->pace) : status;
}
