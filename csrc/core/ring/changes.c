#include "core/ring/changes.h"

#include <math.h>

#include "core/ring/request.h"
#include "core/ring/slots.h"

/* In place of a `listed`: the member leaves, or it leaves and comes back changed. */
#define LEAVES UINT64_MAX
#define CHANGES (UINT64_MAX - 1)

enum { MEMBER_STEPS = 100 };

static mb_status blame(mb_edit *edit, const mb_spec *spec, mb_status status) {
    edit->culprit = status == MB_OK ? NULL : spec->handle;
    return status;
}

static mb_status check(const mb_ring *ring, const mb_spec *spec) {
    const mb_layout *layout = ring->options.layout;
    if (!isfinite(spec->weight) || spec->weight < 0) {
        return MB_BAD_WEIGHT;
    }
    if (!(layout->takes & MB_TAKES_WEIGHTS) && spec->weight != 1) {
        return MB_NO_WEIGHTS;
    }
    if (!(layout->takes & MB_TAKES_FRACTIONS) && spec->weight != floor(spec->weight)) {
        return MB_FRACTIONAL_WEIGHT;
    }
    if (layout->max_weight > 0 && spec->weight > layout->max_weight) {
        return MB_WEIGHT_TOO_LARGE;
    }
    if (ring->scheme->grows_at_end && (spec->key_kind != MB_KEY_NONE || spec->zone.data)) {
        return MB_NO_KEYS_OR_ZONES;
    }
    return MB_OK;
}

/* On success the caller owns a reference to `seat->member`. */
static mb_status make_seat(mb_edit *edit, mb_spec spec, uint64_t listed, mb_seat *seat) {
    mb_status status = blame(edit, &spec, check(edit->ring, &spec));
    if (status != MB_OK) {
        return status;
    }
    spec.key = mb_layout_label(edit->ring->options.layout, &spec);
    spec.weight = fabs(spec.weight); /* -0.0 is 0 */
    spec.unsaid = 0;
    *seat = (mb_seat){.member = mb_member_new(&spec), .listed = listed};
    return seat->member ? MB_OK : MB_NO_MEMORY;
}

static bool is_light(const mb_ring *ring, double weight) {
    return weight > 0 && weight < ring->options.least_full_weight;
}

/* How many light members it takes to be refused. Two are even enough on a few vnodes each. */
static size_t too_many_light(const mb_ring *ring) { return ring->scheme->has_vnodes ? 3 : 2; }

/* Commits the change, after which the ring remembers these members and no others. */
static mb_status commit_remembering(mb_edit *edit, mb_change change, mb_member *const *members,
                                    size_t count) {
    mb_status status = mb_absent_new(edit->ring->options.layout, members, count, &change.absent);
    status = status == MB_OK ? mb_commit(edit, &change) : status;
    mb_absent_release(change.absent, &edit->dead);
    return status;
}

/* Commits a change to the one member with this name, who is then no longer remembered. */
static mb_status commit_one(mb_edit *edit, mb_change change, mb_bytes name) {
    mb_absent *absent = edit->ring->absent;
    const mb_spec *forgotten = mb_absent_find(absent, name);
    mb_status status = MB_NO_MEMORY;
    if (!forgotten) {
        change.absent = absent;
        status = mb_commit(edit, &change);
    } else {
        mb_member **others = (mb_member **)mb_allocate(absent->roster.count, sizeof *others);
        size_t count = 0;
        for (uint32_t id = 0; others && id < absent->roster.count; id++) {
            others[count] = absent->roster.seats[id].member;
            count += &others[count]->spec != forgotten;
        }
        status = others ? commit_remembering(edit, change, others, count) : status;
        mb_free((void *)others);
    }
    edit->changed = status == MB_OK && (change.removed_count || change.added_count);
    return status;
}

/* Lists `spec` in the place of member `id`, or last if that is MB_NOBODY. */
static mb_status substitute(mb_edit *edit, uint32_t id, const mb_spec *spec) {
    const mb_ring *ring = edit->ring;
    uint64_t listed = id == MB_NOBODY ? ring->next_listed : ring->roster.seats[id].listed;
    mb_seat seat;
    mb_status status = make_seat(edit, *spec, listed, &seat);
    if (status == MB_OK) {
        const mb_change change = {
            .removed = &id, .removed_count = id != MB_NOBODY, .added = &seat, .added_count = 1};
        status = commit_one(edit, change, spec->name);
        mb_member_release(seat.member, &edit->dead);
    }
    return status;
}

mb_status mb_edit_add(mb_edit *edit, const mb_spec *spec) {
    const mb_ring *ring = edit->ring;
    if (ring->scheme->has_given_table) {
        return MB_FIXED_MEMBERS;
    }
    if (mb_roster_find(&ring->roster, spec->name) != MB_NOBODY) {
        return blame(edit, spec, check(ring, spec));
    }
    if (is_light(ring, spec->weight) && !ring->full_weights &&
        ring->owners + 1 >= too_many_light(ring)) {
        return MB_WEIGHTS_TOO_SMALL;
    }
    mb_request request = {.ring = ring, .specs = spec, .count = 1};
    mb_spec newcomer = *spec;
    mb_status status = mb_request_open(&request, NULL);
    status = status == MB_OK ? mb_request_fill_in(&request, MB_NOBODY, &newcomer) : status;
    status = status == MB_OK ? substitute(edit, MB_NOBODY, &newcomer) : status;
    mb_request_close(&request);
    return status;
}

mb_status mb_edit_remove(mb_edit *edit, const mb_spec *spec) {
    if (edit->ring->scheme->has_given_table) {
        return MB_FIXED_MEMBERS;
    }
    uint32_t id = mb_roster_find(&edit->ring->roster, spec->name);
    if (id == MB_NOBODY) {
        return mb_absent_find(edit->ring->absent, spec->name)
                   ? commit_one(edit, (mb_change){0}, spec->name)
                   : MB_OK;
    }
    if (edit->ring->scheme->grows_at_end && id + 1 != edit->ring->roster.count) {
        return blame(edit, spec, MB_NOT_AT_END);
    }
    return commit_one(edit, (mb_change){.removed = &id, .removed_count = 1}, spec->name);
}

mb_status mb_edit_set_weight(mb_edit *edit, const mb_spec *spec) {
    if (edit->ring->scheme->has_given_table) {
        return MB_FIXED_MEMBERS;
    }
    uint32_t id = mb_roster_find(&edit->ring->roster, spec->name);
    if (id == MB_NOBODY) {
        return blame(edit, spec, MB_UNKNOWN_MEMBER);
    }
    mb_spec changed = edit->ring->roster.seats[id].member->spec;
    if (changed.weight == spec->weight) {
        return MB_OK;
    }
    changed.handle = spec->handle;
    changed.weight = spec->weight;
    return substitute(edit, id, &changed);
}

mb_status mb_edit_replace(mb_edit *edit, const mb_spec *old, const mb_spec *successor) {
    const mb_roster *roster = &edit->ring->roster;
    uint32_t id = mb_roster_find(roster, old->name);
    uint32_t taken = mb_roster_find(roster, successor->name);
    if (id == MB_NOBODY) {
        return blame(edit, old, MB_UNKNOWN_MEMBER);
    }
    if (taken != MB_NOBODY) {
        return blame(edit, successor, taken == id ? MB_OK : MB_NAME_TAKEN);
    }
    mb_spec changed = roster->seats[id].member->spec;
    changed.handle = successor->handle;
    changed.name = successor->name;
    if (changed.key_kind == MB_KEY_NONE && edit->ring->scheme->places_by_label) {
        changed.key_kind = MB_KEY_TEXT;
    }
    return substitute(edit, id, &changed);
}

/* A wanted list of members, and how it differs from a ring. */
typedef struct {
    mb_request request;
    const uint32_t *owners; /* with `slots`, as in mb_change */
    uint32_t slots;
    bool is_stored; /* it was in use as it is, so nothing is filled in or refused as unwise */

    uint64_t *listing; /* by id: its place in the list, LEAVES or CHANGES */
    mb_roster added;
    bool reordered;
} difference;

static bool is_unchanged(const mb_ring *ring, uint32_t id, const mb_spec *spec) {
    const mb_spec *present = &ring->roster.seats[id].member->spec;
    return present->weight == spec->weight && mb_bytes_equal(present->zone, spec->zone) &&
           !present->zone.data == !spec->zone.data &&
           mb_bytes_equal(present->key, mb_layout_label(ring->options.layout, spec)) &&
           check(ring, spec) == MB_OK;
}

static mb_status note_addition(mb_edit *edit, const mb_spec *spec, size_t place,
                               difference *found) {
    if (mb_roster_find(&found->added, spec->name) != MB_NOBODY) {
        return blame(edit, spec, MB_REPEATED_NAME);
    }
    mb_seat seat;
    mb_status status = mb_roster_reserve(&found->added, (size_t)found->added.count + 1);
    status = status == MB_OK ? make_seat(edit, *spec, place, &seat) : status;
    if (status == MB_OK) {
        mb_roster_put(&found->added, seat);
        mb_member_release(seat.member, &edit->dead);
    }
    return status;
}

/* Notes the member at this place in the list, whose id in the ring is `id` or MB_NOBODY. */
static mb_status note_member(mb_edit *edit, uint32_t id, size_t place, difference *found) {
    mb_spec spec = found->request.specs[place];
    const mb_status status =
        found->is_stored ? MB_OK : mb_request_fill_in(&found->request, id, &spec);
    if (status != MB_OK) {
        return status;
    }
    const bool stays = id != MB_NOBODY && is_unchanged(edit->ring, id, &spec);
    if (id != MB_NOBODY) {
        found->listing[id] = stays ? place : CHANGES;
    }
    return stays ? MB_OK : note_addition(edit, &spec, place, found);
}

static mb_status compare(mb_edit *edit, difference *found) {
    const mb_ring *ring = edit->ring;
    uint64_t last_listed = 0;
    mb_status status = MB_OK;
    for (size_t place = 0; place < found->request.count && status == MB_OK; place++) {
        const mb_spec *spec = &found->request.specs[place];
        uint32_t id = mb_roster_find(&ring->roster, spec->name);
        if (id != MB_NOBODY && found->listing[id] != LEAVES) {
            return blame(edit, spec, MB_REPEATED_NAME);
        }
        if (ring->scheme->grows_at_end && place < ring->roster.count && id != place) {
            return blame(edit, spec, MB_NOT_AT_END);
        }
        if (id != MB_NOBODY && spec->unsaid == MB_UNSAID_ALL) {
            found->listing[id] = place;
        } else {
            status = note_member(edit, id, place, found);
        }
        if (id != MB_NOBODY && found->listing[id] == place) {
            found->reordered |= ring->roster.seats[id].listed < last_listed;
            last_listed = ring->roster.seats[id].listed;
        }
        status = status == MB_OK ? mb_count_steps(edit->pace, MEMBER_STEPS) : status;
    }
    return status;
}

/* For a ring whose members all stay. */
static bool table_differs(const mb_ring *ring, const difference *found) {
    bool differs = found->slots != ring->slots;
    for (uint32_t slot = 0; !differs && slot < found->slots; slot++) {
        differs = found->listing[mb_slot_owner(ring, slot)] != found->owners[slot];
    }
    return differs;
}

/* Whether the member would not come back as it is, were it given by its name alone. */
static bool is_worth_remembering(const mb_request *request, const mb_spec *spec) {
    return spec->weight != 1 || spec->zone.data || spec->key_kind != MB_KEY_NONE ||
           mb_request_borrows(request, spec->name);
}

/* Commits the change. Those who were absent and are still not listed stay in the ring's memory,
 * and those who leave now join them. */
static mb_status commit_list(mb_edit *edit, const difference *found, mb_change change) {
    const mb_ring *ring = edit->ring;
    if (found->request.is_complete) {
        return mb_commit(edit, &change);
    }
    const size_t earlier = ring->absent ? ring->absent->roster.count : 0;
    mb_member **absent = (mb_member **)mb_allocate(earlier + change.removed_count, sizeof *absent);
    if (!absent) {
        return MB_NO_MEMORY;
    }
    size_t count = 0;
    for (size_t id = 0; id < earlier; id++) {
        absent[count] = ring->absent->roster.seats[id].member;
        count += mb_roster_find(&found->added, absent[count]->spec.name) == MB_NOBODY;
    }
    for (size_t i = 0; i < change.removed_count; i++) {
        const uint32_t id = change.removed[i];
        absent[count] = ring->roster.seats[id].member;
        count += found->listing[id] == LEAVES &&
                 is_worth_remembering(&found->request, &absent[count]->spec);
    }
    const mb_status status = commit_remembering(edit, change, absent, count);
    mb_free((void *)absent);
    return status;
}

static mb_status apply_difference(mb_edit *edit, const difference *found, uint32_t *removed) {
    const mb_ring *ring = edit->ring;
    mb_change change = {.removed = removed,
                        .added = found->added.seats,
                        .added_count = found->added.count,
                        .listing = found->listing,
                        .reordered = found->reordered,
                        .owners = found->owners,
                        .slots = found->slots};
    for (uint32_t id = 0; id < ring->roster.ids; id++) {
        if (ring->roster.seats[id].member && found->listing[id] >= CHANGES) {
            removed[change.removed_count++] = id;
        }
    }
    const bool differs = change.removed_count || change.added_count ||
                         (change.reordered && mb_layout_follows_listing(ring->options.layout)) ||
                         (change.owners && table_differs(ring, found));
    const bool forgets = found->request.is_complete && ring->absent;
    const mb_status status =
        differs || change.reordered || forgets ? commit_list(edit, found, change) : MB_OK;
    edit->changed = differs && status == MB_OK;
    return status;
}

static bool are_all_light(const mb_ring *ring, const mb_spec *specs, size_t count) {
    size_t light = 0;
    for (size_t i = 0; i < count; i++) {
        if (specs[i].weight != 0 && !is_light(ring, specs[i].weight)) {
            return false;
        }
        light += specs[i].weight != 0;
    }
    return light >= too_many_light(ring);
}

/* A list that keeps no present member makes a new fleet. No data is at stake yet, so it is refused
 * if it would be uneven. Any other list must be followed, since other clients are following it. */
static mb_status check_new_fleet(mb_edit *edit, const mb_request *request) {
    const mb_ring *ring = edit->ring;
    for (size_t i = 0; ring->roster.count && i < request->count; i++) {
        if (mb_roster_find(&ring->roster, request->specs[i].name) != MB_NOBODY) {
            return MB_OK;
        }
    }
    for (size_t i = 0; i < request->count; i++) {
        const mb_spec *spec = &request->specs[i];
        if (spec->key_kind == MB_KEY_NONE && mb_labels_count(&request->borrowed, spec->name)) {
            return blame(edit, spec, MB_NAME_BORROWED);
        }
    }
    return are_all_light(ring, request->specs, request->count) ? MB_WEIGHTS_TOO_SMALL : MB_OK;
}

/* Whole members say all that there is to know. An empty list says nothing about anybody. */
static bool are_all_whole(const mb_spec *specs, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (specs[i].unsaid) {
            return false;
        }
    }
    return count > 0;
}

static mb_status change_to(mb_edit *edit, const mb_spec *specs, size_t count, difference found) {
    const mb_roster *roster = &edit->ring->roster;
    if (mb_is_too_long(edit->pace, (uint64_t)count * MEMBER_STEPS + found.slots)) {
        return MB_TOO_LONG;
    }
    found.request = (mb_request){.ring = edit->ring,
                                 .specs = specs,
                                 .count = count,
                                 .is_complete = are_all_whole(specs, count)};
    found.listing = mb_allocate(roster->ids, sizeof *found.listing);
    uint32_t *removed = mb_allocate(roster->count, sizeof *removed);
    mb_status status =
        found.listing && removed ? mb_request_open(&found.request, edit->pace) : MB_NO_MEMORY;
    if (status == MB_OK && !found.is_stored) {
        status = check_new_fleet(edit, &found.request);
    }
    if (status == MB_OK && count > roster->count) {
        status = mb_roster_reserve(&found.added, count - roster->count);
    }
    if (status == MB_OK) {
        memset(found.listing, 0xFF, roster->ids * sizeof *found.listing);
        status = compare(edit, &found);
    }
    if (status == MB_OK) {
        status = apply_difference(edit, &found, removed);
    }
    mb_roster_clear(&found.added, &edit->dead);
    mb_request_close(&found.request);
    mb_free(found.listing);
    mb_free(removed);
    return status;
}

mb_status mb_edit_set_members(mb_edit *edit, const mb_spec *specs, size_t count) {
    return edit->ring->scheme->has_given_table ? MB_FIXED_MEMBERS
                                               : change_to(edit, specs, count, (difference){0});
}

mb_status mb_edit_restore(mb_edit *edit, const mb_spec *specs, size_t count) {
    mb_ring *ring = edit->ring;
    if (ring->scheme->has_given_table) {
        return MB_FIXED_MEMBERS;
    }
    /* The stored form does not say whether the multiplier was chosen. We take it that it was if it
     * is not the default, or if these weights would have been refused. */
    const mb_layout *layout = ring->options.layout;
    ring->options.least_full_weight = layout->least_full_weight;
    if (ring->options.multiplier != layout->default_multiplier ||
        are_all_light(ring, specs, count)) {
        ring->options.least_full_weight = 0;
    }
    return change_to(edit, specs, count, (difference){.is_stored = true});
}

mb_status mb_edit_set_owners(mb_edit *edit, const mb_spec *specs, size_t count,
                             const uint32_t *owners, size_t slots) {
    const uint32_t fixed = edit->ring->options.layout->fixed_slots;
    bool sound = edit->ring->scheme->has_given_table && slots > 0 && slots <= MB_MAX_SLOTS &&
                 (!fixed || slots == fixed);
    for (size_t slot = 0; sound && slot < slots; slot++) {
        sound = owners[slot] < count;
    }
    const difference table = {.owners = owners, .slots = (uint32_t)slots};
    return sound ? change_to(edit, specs, count, table) : MB_BAD_TABLE;
}
