/* Changes a ring beside a plain list of its members. After each change the ring must equal one
 * built afresh from the list; after each failure it must be as it was. */
#include <math.h>

#include "core/ring/scheme.h"
#include "support/support.h"

enum { MOST_MEMBERS = 80, MOST_MEMBERS_OF_160_VNODES = 8 };

typedef struct {
    mb_spec members[MOST_MEMBERS];
    size_t count;
} Fleet;

typedef struct {
    enum { ADD, REMOVE, SET_WEIGHT, REPLACE, SET_MEMBERS, KINDS } kind;
    mb_spec member, successor;
    Fleet fleet;
} Change;

static mb_options choose_options(mb_bytes *choices) {
    /* The two native rings most often. play_slot_map.c has the schemes whose table is given. */
    const unsigned number = choose(choices, mb_layout_count + 4);
    const mb_layout *layout = &mb_layouts[number < mb_layout_count ? number : 0];
    mb_options options = default_options(
        layout->scheme->has_given_table ? layout_named("SlotRing", "xxh3") : layout);
    unsigned takes = options.layout->takes;
    options.multiplier = takes & MB_TAKES_MULTIPLIER ? 1 + choose(choices, 12) : 0;
    options.slots = takes & MB_TAKES_SLOTS ? 256U << choose(choices, 3) : 0;
    options.seed = takes & MB_TAKES_SEED && choose(choices, 2) ? choose_word(choices) : 0;
    if (takes & MB_TAKES_PROBES && choose(choices, 2)) {
        options.probes = 1 + choose(choices, MB_MAX_PROBES);
        options.scheme = options.probes > 1 ? &mb_multiprobe_scheme : options.scheme;
    }
    if (takes & MB_TAKES_HASH_TAG && choose(choices, 2)) {
        options.tagged = true;
        options.tag[0] = (uint8_t)choose(choices, 128);
        options.tag[1] = (uint8_t)choose(choices, 128);
    }
    return options;
}

static unsigned most_members(const mb_layout *layout) {
    return layout->place_vnodes && !layout->default_multiplier ? MOST_MEMBERS_OF_160_VNODES
                                                               : MOST_MEMBERS;
}

static mb_spec choose_member(mb_bytes *choices, const mb_layout *layout, unsigned number) {
    static const double weights[] = {0, 2, 3, 9, 0.01, 1.5};
    static const char *const texts[] = {"", "m0", "m1", "\xE2\x82\xAC"};
    mb_spec member = numbered_member(number);
    unsigned traits = layout->scheme->grows_at_end ? 0 : choose(choices, 16);
    if (traits & 1 && layout->takes & MB_TAKES_WEIGHTS) {
        member.weight = weights[choose(choices, layout->takes & MB_TAKES_FRACTIONS ? 6 : 4)];
    }
    if (traits & 2) {
        member.zone = text_of(texts[choose(choices, MB_LENGTH(texts))]);
    }
    if (traits >= 12) {
        member.key = text_of(texts[choose(choices, MB_LENGTH(texts))]);
        member.key_kind = MB_KEY_BYTES;
    }
    return member;
}

static mb_spec *find(Fleet *fleet, mb_bytes name) {
    for (size_t i = 0; i < fleet->count; i++) {
        if (mb_bytes_equal(fleet->members[i].name, name)) {
            return &fleet->members[i];
        }
    }
    return NULL;
}

/* Cuts the list short, swaps two members, makes some bare and adds a run of others. */
static void vary(mb_bytes *choices, const mb_layout *layout, Fleet *fleet) {
    fleet->count -= choose(choices, 4) ? 0 : choose(choices, fleet->count + 1);
    if (fleet->count && choose(choices, 2)) {
        mb_spec *a = &fleet->members[choose(choices, fleet->count)];
        mb_spec *b = &fleet->members[choose(choices, fleet->count)];
        mb_spec moved = *a;
        *a = *b;
        *b = moved;
        b->unsaid = MB_UNSAID_ALL;
    }
    unsigned number = choose(choices, most_members(layout));
    for (unsigned run = choose(choices, 4) ? 1 : choose(choices, 64); run > 0; run--) {
        mb_spec member = choose_member(choices, layout, number++ % most_members(layout));
        mb_spec *present = find(fleet, member.name);
        *(present ? present : &fleet->members[fleet->count++]) = member;
    }
}

static void choose_change(mb_bytes *choices, const mb_layout *layout, const Fleet *fleet,
                          Change *change) {
    static const double refused_weights[] = {-1, NAN, INFINITY, 1e18};
    change->kind = choose(choices, KINDS + 2) % KINDS;
    change->member = choose_member(choices, layout, choose(choices, most_members(layout)));
    if (change->kind != ADD && fleet->count && choose(choices, 8)) {
        const mb_spec *present = &fleet->members[fleet->count - 1 - choose(choices, fleet->count)];
        change->member.name = present->name;
        change->member.handle = present->handle;
    }
    if (choose(choices, 32) == 31) {
        change->member.weight = refused_weights[choose(choices, MB_LENGTH(refused_weights))];
    }
    change->successor = numbered_member(choose(choices, most_members(layout)));
    if (change->kind == SET_MEMBERS) {
        change->fleet = *fleet;
        vary(choices, layout, &change->fleet);
    }
}

/* The plain list cannot choose placement keys, so a member whose name is or may become another's
 * key shares it on purpose. test_memory.c has keys that the ring chooses. */
static void share_on_purpose(const mb_ring *ring, mb_spec *member) {
    const mb_bytes name = member->name;
    const bool is_borrowed =
        mb_bytes_equal(name, MB_TEXT("m0")) || mb_bytes_equal(name, MB_TEXT("m1")) ||
        mb_labels_count(&ring->borrowed_labels, name) ||
        (ring->absent && mb_labels_count(&ring->absent->borrowed_labels, name));
    if (ring->options.layout->is_native && member->key_kind == MB_KEY_NONE && is_borrowed) {
        member->key = name;
        member->key_kind = MB_KEY_BYTES;
    }
}

static bool set_list(const mb_layout *layout, const Fleet *wanted, Fleet *fleet) {
    for (size_t i = 0; i < MB_MIN(wanted->count, fleet->count); i++) {
        if (layout->scheme->grows_at_end &&
            !mb_bytes_equal(wanted->members[i].name, fleet->members[i].name)) {
            return false;
        }
    }
    *fleet = *wanted;
    for (size_t i = 0; i < fleet->count; i++) {
        fleet->members[i].unsaid = 0;
    }
    return true;
}

static bool replace_in_list(const mb_layout *layout, mb_spec *old, const mb_spec *successor) {
    if (layout->scheme->places_by_label) {
        old->key = mb_layout_label(layout, old);
        old->key_kind = MB_KEY_BYTES;
    }
    old->name = successor->name;
    old->handle = successor->handle;
    return true;
}

/* False, and no change, if the ring must refuse. */
static bool change_list(const mb_layout *layout, const Change *change, Fleet *fleet) {
    const bool sound_weight = change->member.weight >= 0 && change->member.weight < 1e18;
    mb_spec *present = find(fleet, change->member.name);
    mb_spec *taken = find(fleet, change->successor.name);
    mb_spec *end = fleet->members + fleet->count;
    switch (change->kind) {
    case ADD:
        if (!present && sound_weight) {
            fleet->members[fleet->count++] = change->member;
        }
        return sound_weight;
    case REMOVE:
        if (!present || (layout->scheme->grows_at_end && present + 1 != end)) {
            return !present;
        }
        memmove(present, present + 1, (size_t)(end - present - 1) * sizeof *present);
        fleet->count--;
        return true;
    case SET_WEIGHT:
        if (present && sound_weight) {
            present->weight = change->member.weight;
        }
        return present && sound_weight;
    case REPLACE:
        return present &&
               (taken ? taken == present : replace_in_list(layout, present, &change->successor));
    default:
        return set_list(layout, &change->fleet, fleet);
    }
}

static mb_status change_ring(const Change *change, mb_ring **ring) {
    mb_edit edit = {.ring = *ring};
    mb_status status = change->kind == ADD          ? mb_edit_add(&edit, &change->member)
                       : change->kind == REMOVE     ? mb_edit_remove(&edit, &change->member)
                       : change->kind == SET_WEIGHT ? mb_edit_set_weight(&edit, &change->member)
                       : change->kind == REPLACE
                           ? mb_edit_replace(&edit, &change->member, &change->successor)
                           : mb_edit_set_members(&edit, change->fleet.members, change->fleet.count);
    return finish_edit(ring, &edit, status);
}

static mb_status change_ring_failing_each_allocation(const Change *change, mb_ring **ring) {
    const uint64_t before = digest_of(*ring);
    for (long allocation = 0;; allocation++) {
        fail_allocation(allocation);
        mb_status status = change_ring(change, ring);
        if (!allocation_failed()) {
            return status;
        }
        CHECK(status == MB_NO_MEMORY && digest_of(*ring) == before);
    }
}

static void step(mb_bytes *choices, Fleet *fleet, mb_ring **ring) {
    const mb_options options = (*ring)->options;
    Change change;
    choose_change(choices, options.layout, fleet, &change);
    share_on_purpose(*ring, &change.member);
    for (size_t i = 0; change.kind == SET_MEMBERS && i < change.fleet.count; i++) {
        share_on_purpose(*ring, &change.fleet.members[i]);
    }
    mb_ring *snapshot = choose(choices, 4) == 3 ? mb_ring_retain(*ring) : NULL;
    uint64_t snapshot_digest = snapshot ? digest_of(snapshot) : 0;
    /* A name that is there already is not added, so its weight may or may not be looked at. */
    bool moot = change.kind == ADD && find(fleet, change.member.name) && change.member.weight > 9;

    mb_status status = choose(choices, 8) == 7 ? change_ring_failing_each_allocation(&change, ring)
                                               : change_ring(&change, ring);
    CHECK(change_list(options.layout, &change, fleet) == (status == MB_OK) || moot);

    mb_ring *fresh = ring_of(&options, fleet->members, fleet->count);
    CHECK(digest_of(*ring) == digest_of(fresh));
    CHECK(!snapshot || digest_of(snapshot) == snapshot_digest);
    if (snapshot && snapshot->owners && fresh->owners && choose(choices, 4) == 3) {
        const unsigned way = choose(choices, 6);
        check_analysis(snapshot, *ring, 1 + way / 2, way % 2);
    }
    mb_ring_release(fresh);
    mb_ring_release(snapshot);
    check_ring(*ring);

    mb_bytes key = {choices->data, MB_MIN(choices->size, change.successor.name.size * 5)};
    size_t wanted = choose(choices, fleet->count + 2);
    check_lookups(*ring, key, wanted, choose(choices, 4) == 3 ? choose_word(choices) : 0);
}

void play_changes(mb_bytes choices) {
    const long held = outstanding();
    const mb_options options = choose_options(&choices);
    Fleet fleet = {.count = 0};
    mb_ring *ring = mb_ring_new(&options);
    while (choices.size) {
        step(&choices, &fleet, &ring);
    }
    mb_ring_release(ring);
    CHECK(outstanding() == held);
}
