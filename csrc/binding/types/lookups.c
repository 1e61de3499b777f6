/* The calls that take one key: get, owner, ordered, replicas, position and slot.
 *
 * To exclude a member that was not chosen changes nothing. So each call first chooses as if all
 * were up, and then asks `exclude` about only those that it chose. */
#include "binding/convert/arguments.h"
#include "binding/convert/exclusions.h"
#include "binding/convert/keys.h"
#include "binding/runtime/errors.h"
#include "binding/runtime/long_calls.h"
#include "binding/types/methods.h"

#include "core/ring/replicas.h"
#include "core/ring/slots.h"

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
 * To compare its text would add an eighth to `get(exclude=)`. */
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

/* What a call asks for. */
typedef struct {
    Call call;
    size_t wanted; /* members: 1 for get and owner */
    mb_bytes key;
    Exclusions exclusions;
} Question;

/* Makes a call's result from the members that it chose in a pinned ring. */
static PyObject *make_result(Placement *self, Call call, const View *pinned, const uint32_t *ids,
                             size_t count) {
    if (call == GET || call == OWNER) {
        return count         ? name_of(pinned, ids[0])
               : call == GET ? Py_NewRef(Py_None)
                             : fail(self, MB_NO_OWNER);
    }
    PyObject *list = new_list((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++) {
        PyList_SET_ITEM(list, (Py_ssize_t)i, name_of(pinned, ids[i]));
    }
    return list;
}

/* Moves the members from `kept` up to `count` that are not excluded down to `kept`, and returns
 * where they end. With `for_good`, the walk leaves the others out from its next start. */
static size_t keep_those_up(Exclusions exclusions, mb_walk *walk, bool for_good, uint32_t *ids,
                            size_t kept, size_t count) {
    const mb_roster *roster = &walk->ring->roster;
    for (size_t i = kept; i < count && walk->status == MB_OK; i++) {
        const int is_down = exclusions.probe ? is_excluded(exclusions, roster->handles[ids[i]]) : 0;
        if (!is_down) {
            ids[kept++] = ids[i];
        } else if (is_down < 0) {
            walk->status = MB_INTERRUPTED;
        } else if (for_good) {
            mb_walk_exclude(walk, mb_roster_name(roster, ids[i]));
        }
    }
    return kept;
}

/* Makes the walk leave out all of the caller's set. Returns exclusions with nobody in them. */
static Exclusions exclude_whole_set(Placement *self, PyObject *set, mb_walk *walk) {
    PyObject *names;
    walk->status = read_exclusions(self->state, set, &names) ? MB_OK : MB_INTERRUPTED;
    exclude_from_walk(walk, names);
    Py_XDECREF(names);
    return (Exclusions){0};
}

/* The first members in the key's order that are up. A set that is no longer than a long order is
 * read whole, which is up to twice as quick as asking it about each member. */
static size_t take_in_order(Placement *self, const Question *asked, mb_walk *walk, size_t wanted,
                            uint32_t *ids) {
    Exclusions unread = asked->exclusions;
    if (unread.probe && wanted > MB_MOST_QUICK && (size_t)PySet_Size(unread.names) <= wanted) {
        unread = exclude_whole_set(self, unread.names, walk);
    }
    size_t kept = 0;
    mb_walk_start(walk, asked->key);
    while (kept < wanted && walk->left && walk->status == MB_OK) {
        const size_t taken = mb_walk_take(walk, wanted - kept, ids + kept);
        kept = keep_those_up(unread, walk, false, ids, kept, kept + taken);
    }
    return kept;
}

/* Who is chosen in each zone depends on who else is up, so this chooses again until all are. If
 * that takes many tries, as when a whole zone is down, it reads the whole set. */
static size_t take_by_zone(Placement *self, const Question *asked, mb_walk *walk, size_t wanted,
                           uint32_t *ids) {
    enum { TRIES_BEFORE_READING = 6 };
    Exclusions unread = asked->exclusions;
    mb_pace pace = long_call(self->state);
    walk->status = mb_prepare_zones(walk->ring, &pace);
    for (int tries = 1; walk->status == MB_OK; tries++) {
        mb_walk_start(walk, asked->key);
        const size_t count = mb_walk_replicas(walk, wanted, ids);
        if (keep_those_up(unread, walk, true, ids, 0, count) == count) {
            return count;
        }
        if (tries == TRIES_BEFORE_READING && walk->status == MB_OK) {
            unread = exclude_whole_set(self, unread.names, walk);
        }
    }
    return 0;
}

/* Answers any call. The two below first try without a walk, which saves `ordered` a quarter. */
static MB_NOINLINE PyObject *choose_by_walk(Placement *self, const Question *asked) {
    View pinned;
    if (!pin(self, &pinned)) {
        return NULL;
    }
    uint32_t nearby[128];
    size_t count = MB_MIN(asked->wanted, pinned.ring->owners);
    uint32_t *ids = MB_ROOM(nearby, count);
    mb_walk walk;
    mb_status status =
        open_walk(&walk, pinned.ring, asked->exclusions.probe ? NULL : asked->exclusions.names);
    status = ids ? status : MB_NO_MEMORY;
    if (status == MB_OK) {
        count = asked->call == REPLICAS && pinned.ring->zoned
                    ? take_by_zone(self, asked, &walk, count, ids)
                    : take_in_order(self, asked, &walk, count, ids);
        status = walk.status;
    }
    mb_walk_close(&walk);
    PyObject *result =
        status == MB_OK ? make_result(self, asked->call, &pinned, ids, count) : fail(self, status);
    mb_free_room(ids, nearby);
    unpin(&pinned);
    return result;
}

/* For get and owner. */
MB_INLINE PyObject *choose_owner(Placement *self, Question asked) {
    View view;
    if (!open_view(self, &view)) {
        return NULL;
    }
    const mb_ring *ring = view.ring;
    const bool taken = mb_ring_takes_key(ring, asked.key);
    const bool may_exclude = !asked.exclusions.names || mb_ring_has_order(ring);
    const uint32_t owner = mb_ring_owner(ring, asked.key);
    PyObject *name = MB_LIKELY(owner != MB_NOBODY) ? name_of(&view, owner) : NULL;
    close_view(&view);
    if (MB_UNLIKELY(!taken || !may_exclude)) {
        Py_XDECREF(name);
        return fail(self, taken ? MB_NO_ORDER : MB_NOT_AN_INTEGER);
    }
    if (MB_UNLIKELY(!name)) {
        return make_result(self, asked.call, NULL, NULL, 0);
    }
    const int is_down = asked.exclusions.names ? is_excluded(asked.exclusions, name) : 0;
    if (MB_LIKELY(!is_down)) {
        return name;
    }
    Py_DECREF(name);
    return is_down < 0 ? NULL : choose_by_walk(self, &asked);
}

/* For ordered and replicas. */
MB_INLINE PyObject *choose_list(Placement *self, Question asked) {
    View view;
    if (!open_view(self, &view)) {
        return NULL;
    }
    uint32_t ids[MB_MOST_QUICK];
    PyObject *names[MB_MOST_QUICK];
    const uint64_t position = mb_key_position(view.ring, asked.key);
    const bool found = asked.call == REPLICAS
                           ? mb_quick_replicas(view.ring, asked.key, position, asked.wanted, ids)
                           : mb_quick_order(view.ring, asked.key, position, asked.wanted, ids);
    const size_t count = found ? asked.wanted : 0;
    for (size_t i = 0; i < count; i++) {
        names[i] = name_of(&view, ids[i]);
    }
    close_view(&view);
    int is_down = 0;
    for (size_t i = 0; asked.exclusions.names && !is_down && i < count; i++) {
        is_down = is_excluded(asked.exclusions, names[i]);
    }
    PyObject *list = found && !is_down ? new_list((Py_ssize_t)count) : NULL;
    for (size_t i = 0; i < count; i++) {
        if (MB_LIKELY(list)) {
            PyList_SET_ITEM(list, (Py_ssize_t)i, names[i]);
        } else {
            Py_DECREF(names[i]);
        }
    }
    return !found || is_down > 0 ? choose_by_walk(self, &asked) : list;
}

MB_INLINE PyObject *choose(Placement *self, Call call, PyObject *const *args, Py_ssize_t count,
                           PyObject *keywords) {
    const bool gives_list = call == ORDERED || call == REPLICAS;
    Question asked = {.call = call, .wanted = gives_list ? SIZE_MAX : 1};
    PyObject *given[MOST_PARAMETERS];
    if (!parse_call(self, call, args, count, keywords, given) ||
        ((call == REPLICAS || (call == ORDERED && given[1] && given[1] != Py_None)) &&
         !read_count(given[1], "n", &asked.wanted))) {
        return NULL;
    }
    PyObject *exclude = given[signatures[call].positional];
    PyObject *result = NULL;
    mb_scratch scratch;
    if (read_one_key(self, given[0], &scratch, &asked.key) &&
        (!exclude || take_exclusions(self->state, exclude, &asked.exclusions))) {
        result = gives_list ? choose_list(self, asked) : choose_owner(self, asked);
    }
    drop_exclusions(asked.exclusions);
    mb_scratch_clear(&scratch);
    return result;
}

static MB_NOINLINE MB_FLATTEN PyObject *choose_for_any_call(Placement *self, Call call,
                                                            PyObject *const *args, Py_ssize_t count,
                                                            PyObject *keywords) {
    MB_ASSUME(call == GET || call == OWNER);
    return choose(self, call, args, count, keywords);
}

/* ASCII text with no `exclude` needs no scratch and no cleaning up, which saves `get` a tenth. */
MB_INLINE PyObject *choose_one(Placement *self, Call call, PyObject *const *args, Py_ssize_t count,
                               PyObject *keywords) {
    Question asked = {.call = call, .wanted = 1};
    return MB_LIKELY(count == 1 && !keywords && read_ascii_key(args[0], &asked.key))
               ? choose_owner(self, asked)
               : choose_for_any_call(self, call, args, count, keywords);
}

MB_FLATTEN PyObject *placement_get(Placement *self, PyObject *const *args, Py_ssize_t count,
                                   PyObject *keywords) {
    return choose_one(self, GET, args, count, keywords);
}

MB_FLATTEN PyObject *placement_owner(Placement *self, PyObject *const *args, Py_ssize_t count,
                                     PyObject *keywords) {
    return choose_one(self, OWNER, args, count, keywords);
}

MB_FLATTEN PyObject *placement_ordered(Placement *self, PyObject *const *args, Py_ssize_t count,
                                       PyObject *keywords) {
    return choose(self, ORDERED, args, count, keywords);
}

MB_FLATTEN PyObject *placement_replicas(Placement *self, PyObject *const *args, Py_ssize_t count,
                                        PyObject *keywords) {
    return choose(self, REPLICAS, args, count, keywords);
}

/* Sets `*number` to a key's position or slot. */
typedef mb_status NumberOf(const mb_ring *ring, mb_bytes key, uint64_t *number);

static mb_status position_of(const mb_ring *ring, mb_bytes key, uint64_t *number) {
    const mb_layout *layout = ring->options.layout;
    *number = mb_layout_shown(layout, mb_key_position(ring, key) - layout->after);
    return MB_OK;
}

static mb_status slot_of(const mb_ring *ring, mb_bytes key, uint64_t *number) {
    uint32_t slot = 0;
    if (ring->slots) {
        mb_ring_slots(ring, &key, 1, &slot);
    }
    *number = slot;
    return ring->slots ? MB_OK : MB_NO_OWNER;
}

MB_INLINE PyObject *number_of_key(Placement *self, const Signature *signature, NumberOf *number_of,
                                  PyObject *const *args, Py_ssize_t count, PyObject *keywords) {
    PyObject *given[MOST_PARAMETERS];
    if (!parse_arguments(signature, args, count, keywords, given)) {
        return NULL;
    }
    mb_scratch scratch;
    mb_bytes key;
    View view;
    PyObject *result = NULL;
    if (read_one_key(self, given[0], &scratch, &key) && open_view(self, &view)) {
        uint64_t number = 0;
        const mb_status status = mb_ring_takes_key(view.ring, key)
                                     ? number_of(view.ring, key, &number)
                                     : MB_NOT_AN_INTEGER;
        close_view(&view);
        result = status == MB_OK ? PyLong_FromUnsignedLongLong(number) : fail(self, status);
    }
    mb_scratch_clear(&scratch);
    return result;
}

PyObject *placement_position(Placement *self, PyObject *const *args, Py_ssize_t count,
                             PyObject *keywords) {
    static const Signature signature = {"position", 1, 1, {"key"}};
    return number_of_key(self, &signature, position_of, args, count, keywords);
}

PyObject *placement_slot(Placement *self, PyObject *const *args, Py_ssize_t count,
                         PyObject *keywords) {
    static const Signature signature = {"slot", 1, 1, {"key"}};
    return number_of_key(self, &signature, slot_of, args, count, keywords);
}
