/* The calls that take one key: get, owner, ordered, replicas and position.
 *
 * Each tries the quickest way first. To exclude a member that was not chosen changes nothing, so
 * that way chooses as if all were up, and only then asks `exclude` about those it chose. */
#include "binding/convert/arguments.h"
#include "binding/convert/exclusions.h"
#include "binding/convert/keys.h"
#include "binding/runtime/errors.h"
#include "binding/types/methods.h"

#include "core/ring/replicas.h"
#include "core/ring/slots.h"

enum { NEARBY_MEMBERS = 128 };

typedef enum { GET, OWNER, ORDERED, REPLICAS } Call;

static const Signature signatures[] = {
    [GET] = {"get", 1, 1, {"key", "exclude"}},
    [OWNER] = {"owner", 1, 1, {"key", "exclude"}},
    [ORDERED] = {"ordered", 1, 2, {"key", "n", "exclude"}},
    [REPLICAS] = {"replicas", 2, 2, {"key", "n", "exclude"}},
};

static MB_NOINLINE PyObject *fail(Placement *self, mb_status status) {
    return raise_status(self->state, self->layout, status, NULL);
}

/* As parse_arguments. The usual keyword is known by its address, since literal ones are interned.
 */
MB_INLINE bool parse_call(Placement *self, Call call, PyObject *const *args, Py_ssize_t count,
                          PyObject *keywords, PyObject *given[MOST_PARAMETERS]) {
    const Signature *signature = &signatures[call];
    const bool only_exclude = keywords && PyTuple_GET_SIZE(keywords) == 1 &&
                              PyTuple_GET_ITEM(keywords, 0) == self->state->exclude_keyword;
    if (!parse_arguments(signature, args, count, only_exclude ? NULL : keywords, given)) {
        return false;
    }
    if (only_exclude) {
        given[signature->positional] = args[count];
    }
    return true;
}

/* Sets `*exclusions` to a new reference for ask_about, or NULL if nobody is excluded. */
MB_INLINE bool take_exclusions(Placement *self, PyObject *exclude, PyObject **exclusions) {
    if (exclude && !PyAnySet_CheckExact(exclude)) {
        return read_exclusions(self->state, exclude, exclusions);
    }
    *exclusions = exclude && PySet_GET_SIZE(exclude) ? Py_NewRef(exclude) : NULL;
    return true;
}

/* A key, and where the search for it starts. No change of members moves its position. */
typedef struct {
    mb_bytes key;
    uint64_t position;
    const uint64_t *start; /* from mb_quick_start or NULL, for the ring of this version alone */
    uint64_t version;
} Search;

static void drop_names(PyObject *const *names, size_t count) {
    for (size_t i = 0; i < count; i++) {
        Py_DECREF(names[i]);
    }
}

/* Takes over the names. For get and owner, there is one or none. */
static PyObject *make_result(Placement *self, Call call, PyObject *const *names, size_t count) {
    if (call == GET || call == OWNER) {
        return count ? names[0] : call == GET ? Py_NewRef(Py_None) : fail(self, MB_NO_OWNER);
    }
    PyObject *list = new_list((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++) {
        PyList_SET_ITEM(list, (Py_ssize_t)i, names[i]);
    }
    drop_names(names, list ? 0 : count);
    return list;
}

/* Writes new references to the names of up to `*count` members, and lowers it to their number. */
static mb_status walk_names(const View *view, const Search *search, PyObject *excluded, Call call,
                            size_t *count, PyObject **names) {
    uint32_t nearby[NEARBY_MEMBERS];
    mb_walk walk;
    uint32_t *ids = MB_ROOM(nearby, *count);
    mb_status status = open_walk(&walk, view->ring, excluded);
    if (status == MB_OK && ids) {
        mb_walk_start_at(&walk, search->key, search->position);
        *count = (call == REPLICAS ? mb_walk_replicas : mb_walk_take)(&walk, *count, ids);
        status = walk.status;
        for (size_t i = 0; i < *count && status == MB_OK; i++) {
            names[i] = name_of(view, ids[i]);
        }
    }
    mb_walk_close(&walk);
    mb_free_room(ids, nearby);
    return ids ? status : MB_NO_MEMORY;
}

/* The way that always works. `excluded` is from read_exclusions. */
static MB_NOINLINE PyObject *choose_by_walk(Placement *self, const Search *search,
                                            PyObject *excluded, Call call, size_t wanted) {
    View view;
    if (!open_view(self, &view)) {
        return NULL;
    }
    PyObject *nearby[NEARBY_MEMBERS];
    size_t count = MB_MIN(wanted, view.ring->owners);
    PyObject **names = (PyObject **)MB_ROOM(nearby, count);
    const mb_status status =
        names ? walk_names(&view, search, excluded, call, &count, names) : MB_NO_MEMORY;
    close_view(&view); /* before a list is made, which can start the garbage collector */
    PyObject *result = status == MB_OK ? make_result(self, call, names, count) : fail(self, status);
    mb_free_room((void *)names, (const void *)nearby);
    return result;
}

/* Keeps the first `wanted` of these members that are up and, with `zones`, in different zones. If
 * there are too few, or we cannot tell, it drops them all and returns false. */
static bool keep_those_up(Placement *self, PyObject *exclusions, PyObject **names,
                          const uint32_t *zones, size_t count, size_t wanted) {
    uint32_t used[MB_MOST_QUICK];
    size_t kept = 0;
    size_t next = 0;
    for (Answer answer = IS_UP; next < count && kept < wanted && answer != MUST_READ_ALL; next++) {
        answer = ask_about(self->state, exclusions, &names[next], 1);
        bool keep = answer == IS_UP;
        for (size_t i = 0; zones && i < kept; i++) {
            keep = keep && used[i] != zones[next];
        }
        if (keep) {
            used[kept] = zones ? zones[next] : 0;
            names[kept++] = names[next];
        } else {
            Py_DECREF(names[next]);
        }
    }
    drop_names(names + next, count - next);
    drop_names(names, kept < wanted ? kept : 0);
    return kept == wanted;
}

/* For when a first choice is down. It tries the next few, and only then reads all of `exclude`. */
static MB_NOINLINE PyObject *choose_others(Placement *self, const Search *search,
                                           PyObject *exclusions, Call call, size_t wanted) {
    View view;
    if (!open_view(self, &view)) {
        return NULL;
    }
    const mb_ring *ring = view.ring;
    const bool by_zone = call == REPLICAS && ring->zoned;
    const mb_zones *zones = by_zone ? mb_ring_zones(ring) : NULL;
    uint32_t ids[MB_MOST_QUICK];
    PyObject *names[MB_MOST_QUICK];
    const size_t count = MB_MIN(wanted == 1 ? MB_MOST_QUICK / 2 : MB_MOST_QUICK, ring->owners);
    const bool listed = wanted <= count && (zones || !by_zone) &&
                        mb_quick_order(ring, search->key, search->position, count, ids);
    for (size_t i = 0; listed && i < count; i++) {
        names[i] = name_of(&view, ids[i]);
        ids[i] = zones ? zones->zone_of[ids[i]] : 0;
    }
    close_view(&view);
    if (listed && keep_those_up(self, exclusions, names, by_zone ? ids : NULL, count, wanted)) {
        return make_result(self, call, names, wanted);
    }
    PyObject *excluded;
    if (!read_exclusions(self->state, exclusions, &excluded)) {
        return NULL;
    }
    PyObject *result = choose_by_walk(self, search, excluded, call, wanted);
    Py_XDECREF(excluded);
    return result;
}

/* False with an exception. */
MB_INLINE bool start_search(Placement *self, mb_bytes key, Search *search) {
    View view;
    if (!open_view(self, &view)) {
        return false;
    }
    const mb_ring *ring = view.ring;
    const bool taken = ring->native || mb_ring_takes_key(ring, key);
    const uint64_t position = mb_key_position(ring, key);
    const bool on_arcs = ring->scheme->has_arcs && ring->owners;
    *search =
        (Search){key, position, MB_LIKELY(on_arcs) ? mb_quick_start(&ring->table, position) : NULL,
                 ring->version};
    close_view(&view);
    return MB_LIKELY(taken) || fail(self, MB_NOT_AN_INTEGER);
}

/* False if it takes a walk, or with an exception. */
MB_INLINE bool fill_list(Placement *self, const Search *search, Call call, PyObject *list) {
    const size_t wanted = (size_t)PyList_GET_SIZE(list);
    uint32_t ids[MB_MOST_QUICK];
    View view;
    if (!open_view(self, &view)) {
        return false;
    }
    const mb_ring *ring = view.ring;
    bool found = false;
    if (call == REPLICAS && ring->zoned) {
        found = mb_quick_replicas(ring, search->key, search->position, wanted, ids);
    } else if (MB_LIKELY(search->start && search->version == ring->version)) {
        found = wanted <= ring->owners &&
                mb_quick_walk(search->start, NULL, ring->roster.ids, wanted, ids);
    } else {
        found = mb_quick_order(ring, search->key, search->position, wanted, ids);
    }
    for (size_t i = 0; found && i < wanted; i++) {
        PyList_SET_ITEM(list, (Py_ssize_t)i, name_of(&view, ids[i]));
    }
    close_view(&view);
    return found;
}

MB_INLINE bool all_are_up(Placement *self, PyObject *exclusions, PyObject *list) {
    const size_t count = (size_t)PyList_GET_SIZE(list);
    return ask_about(self->state, exclusions, PySequence_Fast_ITEMS(list), count) == IS_UP;
}

/* The list is made between two views, while the ring's table is on its way from memory. */
MB_INLINE PyObject *list_members(Placement *self, mb_bytes key, PyObject *exclusions, Call call,
                                 size_t wanted) {
    Search search;
    if (!start_search(self, key, &search)) {
        return NULL;
    }
    PyObject *list = wanted <= MB_MOST_QUICK ? new_list((Py_ssize_t)wanted) : NULL;
    if (MB_UNLIKELY(!list || !fill_list(self, &search, call, list))) {
        Py_XDECREF(list);
        if (PyErr_Occurred()) {
            return NULL;
        }
        /* A long list is likely to have somebody who is down. */
        if (exclusions && wanted > MB_MOST_QUICK) {
            return choose_others(self, &search, exclusions, call, wanted);
        }
        list = choose_by_walk(self, &search, NULL, call, wanted);
    }
    if (!exclusions || !list || all_are_up(self, exclusions, list)) {
        return list;
    }
    Py_DECREF(list);
    return choose_others(self, &search, exclusions, call, wanted);
}

static MB_NOINLINE MB_FLATTEN PyObject *
list_for_any_key(Placement *self, PyObject *object, PyObject *exclude, Call call, size_t wanted) {
    mb_scratch scratch;
    mb_bytes key;
    PyObject *exclusions = NULL;
    PyObject *list = NULL;
    if (read_one_key(self, object, &scratch, &key) && take_exclusions(self, exclude, &exclusions)) {
        list = list_members(self, key, exclusions, call, wanted);
    }
    Py_XDECREF(exclusions);
    mb_scratch_clear(&scratch);
    return list;
}

MB_INLINE PyObject *choose_several(Placement *self, Call call, PyObject *const *args,
                                   Py_ssize_t count, PyObject *keywords) {
    PyObject *given[MOST_PARAMETERS];
    size_t wanted = SIZE_MAX;
    mb_bytes key;
    if (!parse_call(self, call, args, count, keywords, given) ||
        ((call == REPLICAS || (given[1] && given[1] != Py_None)) &&
         !read_count(given[1], "n", &wanted))) {
        return NULL;
    }
    return !given[2] && read_ascii_key(given[0], &key)
               ? list_members(self, key, NULL, call, wanted)
               : list_for_any_key(self, given[0], given[2], call, wanted);
}

MB_FLATTEN PyObject *placement_ordered(Placement *self, PyObject *const *args, Py_ssize_t count,
                                       PyObject *keywords) {
    return choose_several(self, ORDERED, args, count, keywords);
}

MB_FLATTEN PyObject *placement_replicas(Placement *self, PyObject *const *args, Py_ssize_t count,
                                        PyObject *keywords) {
    return choose_several(self, REPLICAS, args, count, keywords);
}

static MB_NOINLINE PyObject *choose_another(Placement *self, mb_bytes key, PyObject *exclusions,
                                            Call call) {
    Search search;
    return start_search(self, key, &search) ? choose_others(self, &search, exclusions, call, 1)
                                            : NULL;
}

MB_INLINE PyObject *owner_name(Placement *self, mb_bytes key, PyObject *exclusions, Call call) {
    View view;
    if (!open_view(self, &view)) {
        return NULL;
    }
    const mb_ring *ring = view.ring;
    uint32_t owner = mb_quick_owner(ring, key);
    mb_status status = MB_OK;
    if (MB_UNLIKELY(owner == MB_NOBODY)) {
        owner = mb_ring_owner(ring, key);
        status = !mb_ring_takes_key(ring, key)            ? MB_NOT_AN_INTEGER
                 : exclusions && !mb_ring_has_order(ring) ? MB_NO_ORDER
                                                          : MB_OK;
    }
    PyObject *name =
        MB_LIKELY(owner != MB_NOBODY && status == MB_OK) ? name_of(&view, owner) : NULL;
    close_view(&view);
    if (MB_LIKELY(name && (!exclusions || ask_about(self->state, exclusions, &name, 1) == IS_UP))) {
        return name;
    }
    Py_XDECREF(name);
    if (status != MB_OK) {
        return fail(self, status);
    }
    return exclusions ? choose_another(self, key, exclusions, call)
                      : make_result(self, call, NULL, 0);
}

static MB_NOINLINE MB_FLATTEN PyObject *get_any_key(Placement *self, PyObject *object,
                                                    PyObject *exclude, Call call) {
    mb_scratch scratch;
    mb_bytes key;
    PyObject *exclusions = NULL;
    PyObject *name = NULL;
    if (read_one_key(self, object, &scratch, &key) && take_exclusions(self, exclude, &exclusions)) {
        name = owner_name(self, key, exclusions, call);
    }
    Py_XDECREF(exclusions);
    mb_scratch_clear(&scratch);
    return name;
}

static MB_NOINLINE PyObject *get_with_keywords(Placement *self, PyObject *const *args,
                                               Py_ssize_t count, PyObject *keywords, Call call) {
    PyObject *given[MOST_PARAMETERS];
    return parse_call(self, call, args, count, keywords, given)
               ? get_any_key(self, given[0], given[1], call)
               : NULL;
}

/* As mb_ring_owner, with XXH3 inline for any seed. */
MB_INLINE uint32_t any_owner(const mb_ring *ring, mb_bytes key) {
    if (MB_UNLIKELY(!ring->native || key.size > MB_LONGEST_QUICK_KEY)) {
        return mb_ring_takes_key(ring, key) ? mb_ring_owner(ring, key) : MB_NOBODY;
    }
    const uint64_t seed = ring->options.seed;
    const uint64_t position = MB_LIKELY(seed == 0) ? mb_xxh3(key, 0) : mb_xxh3(key, seed);
    return ring->scheme->owner(ring, key, position);
}

/* For plain text where mb_quick_owner has declined. It closes the view, and leaves errors to
 * get_any_key. */
static MB_NOINLINE MB_FLATTEN PyObject *get_on_any_ring(Placement *self, PyObject *text, View view,
                                                        Call call) {
    const mb_bytes key = compact_ascii_of(text);
    const uint32_t owner = any_owner(view.ring, key);
    PyObject *name = MB_LIKELY(owner != MB_NOBODY) ? name_of(&view, owner) : NULL;
    close_view(&view);
    return MB_LIKELY(name) ? name : get_any_key(self, text, NULL, call);
}

MB_INLINE PyObject *get_quickly(Placement *self, PyObject *text, Call call) {
    View view;
    if (!open_view(self, &view)) {
        return NULL;
    }
    const uint32_t owner = mb_quick_owner(view.ring, compact_ascii_of(text));
    if (MB_UNLIKELY(owner == MB_NOBODY)) {
        return get_on_any_ring(self, text, view, call);
    }
    PyObject *name = name_of(&view, owner);
    close_view(&view);
    return name;
}

static MB_NOINLINE MB_FLATTEN PyObject *get_any_length(Placement *self, PyObject *text, Call call) {
    return get_quickly(self, text, call);
}

/* Every instruction shows in the time of `get`, so all but the usual case leave by a tail call. */
MB_INLINE PyObject *choose_one(Placement *self, Call call, PyObject *const *args, Py_ssize_t count,
                               PyObject *keywords) {
    mb_bytes key;
    if (MB_UNLIKELY(count != 1 || keywords)) {
        return get_with_keywords(self, args, count, keywords, call);
    }
    if (MB_UNLIKELY(!read_ascii_key(args[0], &key) || !is_set_up(self))) {
        return get_any_key(self, args[0], NULL, call);
    }
    /* XXH3 of these common lengths needs no saved registers, which is worth 5% in a small fleet. */
    return key.size > 16 && key.size <= 32 ? get_quickly(self, args[0], call)
                                           : get_any_length(self, args[0], call);
}

MB_FLATTEN PyObject *placement_get(Placement *self, PyObject *const *args, Py_ssize_t count,
                                   PyObject *keywords) {
    return choose_one(self, GET, args, count, keywords);
}

MB_FLATTEN PyObject *placement_owner(Placement *self, PyObject *const *args, Py_ssize_t count,
                                     PyObject *keywords) {
    return choose_one(self, OWNER, args, count, keywords);
}

PyObject *placement_position(Placement *self, PyObject *const *args, Py_ssize_t count,
                             PyObject *keywords) {
    static const Signature signature = {"position", 1, 1, {"key"}};
    PyObject *given[MOST_PARAMETERS];
    if (!parse_arguments(&signature, args, count, keywords, given)) {
        return NULL;
    }
    mb_scratch scratch;
    mb_bytes key;
    Search search;
    PyObject *number = NULL;
    if (read_one_key(self, given[0], &scratch, &key) && start_search(self, key, &search)) {
        const mb_layout *layout = self->layout;
        number =
            PyLong_FromUnsignedLongLong(mb_layout_shown(layout, search.position - layout->after));
    }
    mb_scratch_clear(&scratch);
    return number;
}

static PyObject *slot_of_key(Placement *self, mb_bytes key) {
    View view;
    if (!open_view(self, &view)) {
        return NULL;
    }
    uint32_t slot = 0;
    const mb_status status = !view.ring->slots                    ? MB_NO_OWNER
                             : !mb_ring_takes_key(view.ring, key) ? MB_NOT_AN_INTEGER
                                                                  : MB_OK;
    if (MB_LIKELY(status == MB_OK)) {
        mb_ring_slots(view.ring, &key, 1, &slot);
    }
    close_view(&view);
    return status_is_ok(self->state, status) ? PyLong_FromLong((long)slot) : NULL;
}

PyObject *placement_slot(Placement *self, PyObject *const *args, Py_ssize_t count,
                         PyObject *keywords) {
    static const Signature signature = {"slot", 1, 1, {"key"}};
    PyObject *given[MOST_PARAMETERS];
    if (!parse_arguments(&signature, args, count, keywords, given)) {
        return NULL;
    }
    mb_scratch scratch;
    mb_bytes key;
    PyObject *slot = read_one_key(self, given[0], &scratch, &key) ? slot_of_key(self, key) : NULL;
    mb_scratch_clear(&scratch);
    return slot;
}
