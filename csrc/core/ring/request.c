#include "core/ring/request.h"

#include "core/util/decimal.h"

enum { KEY_STEPS = 50 };

/* The present member with this id, or else the absent one with this name, or else NULL. */
static const mb_spec *known_as(const mb_request *request, uint32_t id, mb_bytes name) {
    const mb_ring *ring = request->ring;
    return id != MB_NOBODY        ? &ring->roster.seats[id].member->spec
           : request->is_complete ? NULL
                                  : mb_absent_find(ring->absent, name);
}

static const mb_spec *known_by_name(const mb_request *request, mb_bytes name) {
    return known_as(request, mb_roster_find(&request->ring->roster, name), name);
}

mb_status mb_request_open(mb_request *request, mb_pace *pace) {
    const mb_layout *layout = request->ring->options.layout;
    mb_status status = MB_OK;
    for (size_t i = 0; layout->is_native && i < request->count && status == MB_OK; i++) {
        const mb_spec *spec = &request->specs[i];
        if (spec->unsaid & MB_UNSAID_KEY) {
            continue;
        }
        const mb_spec *known = request->is_complete ? NULL : known_by_name(request, spec->name);
        status = mb_labels_add_borrowed(&request->borrowed, layout, spec);
        if (status == MB_OK && known) {
            status = mb_labels_add_borrowed(&request->given_up, layout, known);
        }
        status = status == MB_OK ? mb_count_steps(pace, KEY_STEPS) : status;
    }
    return status;
}

void mb_request_close(mb_request *request) {
    mb_free(request->borrowed.entries);
    mb_free(request->given_up.entries);
    mb_free(request->listed.entries);
    mb_free(request->free_key.items);
}

bool mb_request_borrows(const mb_request *request, mb_bytes name) {
    const mb_ring *ring = request->ring;
    if (mb_labels_count(&request->borrowed, name)) {
        return true;
    }
    if (request->is_complete) {
        return false;
    }
    const uint32_t by_absent =
        ring->absent ? mb_labels_count(&ring->absent->borrowed_labels, name) : 0;
    return mb_labels_count(&ring->borrowed_labels, name) + by_absent >
           mb_labels_count(&request->given_up, name);
}

static void take_key(mb_spec *spec, const mb_spec *known) {
    spec->key = known->key;
    spec->key_kind = known->key_kind;
}

static void take_unsaid(mb_spec *spec, const mb_spec *known) {
    if (known) {
        spec->weight = spec->unsaid & MB_UNSAID_WEIGHT ? known->weight : spec->weight;
        spec->zone = spec->unsaid & MB_UNSAID_ZONE ? known->zone : spec->zone;
        if (spec->unsaid & MB_UNSAID_KEY) {
            take_key(spec, known);
        }
    }
}

static mb_status count_listed(mb_request *request) {
    const mb_status status = mb_labels_reserve(&request->listed, request->count);
    for (size_t i = 0; i < request->count && status == MB_OK; i++) {
        mb_spec spec = request->specs[i];
        take_unsaid(&spec, known_by_name(request, spec.name));
        mb_labels_add(&request->listed, mb_layout_label(request->ring->options.layout, &spec));
    }
    return status;
}

static bool is_taken(const mb_request *request, mb_bytes label) {
    const mb_spec *namesake = request->is_complete ? NULL : known_by_name(request, label);
    return mb_request_borrows(request, label) || mb_labels_count(&request->listed, label) ||
           (namesake && mb_bytes_equal(namesake->key, label));
}

/* Gives it the first of "name#2", "name#3", ... that is free. */
static mb_status give_free_key(mb_request *request, mb_spec *spec) {
    const size_t size = spec->name.size;
    uint8_t *key = mb_list_reserve(&request->free_key, size + 1 + MB_DECIMAL_ROOM, 1);
    if (!key || (!request->listed.used && count_listed(request) != MB_OK)) {
        return MB_NO_MEMORY;
    }
    memcpy(key, spec->name.data, size);
    key[size] = '#';
    spec->key_kind = MB_KEY_TEXT;
    uint64_t number = 2;
    do {
        uint8_t room[MB_DECIMAL_ROOM];
        const mb_bytes digits = mb_decimal(number++, false, room);
        memcpy(key + size + 1, digits.data, digits.size);
        spec->key = (mb_bytes){key, size + 1 + digits.size};
    } while (is_taken(request, spec->key));
    return MB_OK;
}

mb_status mb_request_fill_in(mb_request *request, uint32_t id, mb_spec *spec) {
    const mb_spec *known = known_as(request, id, spec->name);
    take_unsaid(spec, known);
    if (spec->key_kind != MB_KEY_NONE || !mb_request_borrows(request, spec->name)) {
        return MB_OK;
    }
    if (!known) {
        return give_free_key(request, spec);
    }
    take_key(spec, known); /* a new key would take all its data from it */
    return MB_OK;
}
