#include "core/schemes/vnode_table.h"

#include "core/ring/commit.h"
#include "core/ring/vnodes.h"

/* An edit costs about EDIT_COST times what a rebuild does for a vnode, and one more for each
 * SLOTS_PER_COST slots that it has to shift. */
enum { EDIT_COST = 3, SLOTS_PER_COST = 16 };
enum { BUILD_STEPS = 15 };

static mb_status build(mb_edit *edit, mb_ring *ring, const mb_change *change) {
    if (mb_is_too_long(edit->pace, ring->vnodes * (mb_steps_to_place(ring) + BUILD_STEPS))) {
        return MB_INTERRUPTED;
    }
    /* Spare room pays only where the next change can use it. */
    const bool growing = edit->ring->roster.count && ring->vnodes > edit->ring->vnodes &&
                         !ring->options.layout->whole_fleet;
    return mb_place_vnodes(&ring->table, ring, NULL, 0, growing, edit->pace);
}

typedef struct {
    uint64_t removed, added, most_of_one_member;
} touched_vnodes;

static touched_vnodes count_touched(const mb_ring *ring, const mb_change *change) {
    touched_vnodes vnodes = {0};
    for (size_t i = 0; i < change->removed_count; i++) {
        const uint64_t count = ring->roster.seats[change->removed[i]].vnodes;
        vnodes.removed += count;
        vnodes.most_of_one_member = MB_MAX(vnodes.most_of_one_member, count);
    }
    for (size_t i = 0; i < change->added_count; i++) {
        vnodes.added += change->added[i].vnodes;
        vnodes.most_of_one_member = MB_MAX(vnodes.most_of_one_member, change->added[i].vnodes);
    }
    return vnodes;
}

/* Members that share a placement key make runs, which each of their vnodes has to shift. */
static uint64_t cost_of_edit(const mb_ring *ring, const mb_change *change) {
    uint64_t run = ring->table.longest_run;
    for (size_t i = 0; i < change->added_count; i++) {
        run += change->added[i].member->spec.key_kind != MB_KEY_NONE;
    }
    return EDIT_COST + run / SLOTS_PER_COST;
}

static uint64_t price(const mb_ring *ring, const mb_change *change) {
    const touched_vnodes vnodes = count_touched(ring, change);
    const uint64_t edits = vnodes.removed + vnodes.added;
    const uint64_t cost = edits * cost_of_edit(ring, change);
    const uint64_t total = ring->vnodes - vnodes.removed + vnodes.added;
    return mb_table_suits(&ring->table, (size_t)total) && cost <= total
               ? cost * BUILD_STEPS + edits * mb_steps_to_place(ring)
               : MB_BUILD_INSTEAD;
}

typedef struct {
    mb_ring *ring;
    uint64_t *positions;
    uint64_t steps_for_each;
    mb_pace *pace;
} table_edit;

/* Puts a member's vnodes in the table, or takes them out. False if it is interrupted. */
static bool edit_member(const table_edit *edit, uint32_t id, bool joins) {
    mb_ring *ring = edit->ring;
    const mb_seat *seat = &ring->roster.seats[id];
    bool going = mb_place_member(ring, seat, edit->positions, edit->pace);
    for (size_t done = 0; going && done < seat->vnodes; done += MB_VNODES_AT_ONCE) {
        const size_t count = (size_t)MB_MIN(seat->vnodes - done, MB_VNODES_AT_ONCE);
        if (joins) {
            mb_table_insert(&ring->table, edit->positions + done, count, id, mb_ring_ties(ring));
        } else {
            mb_table_remove(&ring->table, edit->positions + done, count, id);
        }
        going = mb_keep_going(edit->pace, count * edit->steps_for_each);
    }
    return going;
}

static mb_status change_table(mb_edit *edit, mb_ring *ring, const mb_change *change) {
    const touched_vnodes vnodes = count_touched(ring, change);
    uint64_t nearby[256];
    const table_edit members = {ring, MB_ROOM(nearby, (size_t)vnodes.most_of_one_member),
                                cost_of_edit(ring, change) * BUILD_STEPS,
                                ring == edit->ring ? NULL : edit->pace};
    mb_status status =
        members.positions ? mb_table_reserve(&ring->table, (size_t)vnodes.added) : MB_NO_MEMORY;
    for (size_t i = 0; i < change->removed_count && status == MB_OK; i++) {
        status = edit_member(&members, change->removed[i], false) ? MB_OK : MB_INTERRUPTED;
    }
    if (status == MB_OK) {
        mb_reseat(edit, ring, change);
    }
    for (size_t i = 0; i < change->added_count && status == MB_OK; i++) {
        const uint32_t id = mb_roster_find(&ring->roster, change->added[i].member->spec.name);
        status = edit_member(&members, id, true) ? MB_OK : MB_INTERRUPTED;
    }
    mb_free_room(members.positions, nearby);
    return status;
}

static mb_status clone(mb_ring *copy, const mb_ring *ring) {
    return mb_table_copy(&copy->table, &ring->table);
}

static void free_table(mb_ring *ring) { mb_table_clear(&ring->table); }

static size_t size_of(const mb_ring *ring) {
    return ring->table.capacity * (sizeof *ring->table.words + sizeof *ring->table.lows);
}

const mb_table_hooks mb_vnode_table = {.build = build,
                                       .price = price,
                                       .change = change_table,
                                       .changes_in_place = true,
                                       .clone = clone,
                                       .free = free_table,
                                       .size_of = size_of};
