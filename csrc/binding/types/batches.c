/* The calls that turn many keys into Python lists: `get_many`, `group` and the keys of `joined`. */
#include "binding/types/batches.h"

#include "binding/convert/arguments.h"
#include "binding/convert/exclusions.h"
#include "binding/readers/column.h"
#include "binding/readers/iterable.h"
#include "binding/runtime/errors.h"
#include "binding/runtime/long_calls.h"
#include "binding/runtime/parts.h"
#include "binding/types/methods.h"

enum { KEYS_BETWEEN_PAUSES = 1 << 18 };

typedef struct {
    KeyConsumer consumer;
    mb_walk *walk; /* NULL if nobody is excluded */
    mb_list owners;
} Placing;

static bool place_block(void *context, const mb_key_block *block) {
    Placing *placing = context;
    uint32_t *owners = mb_list_reserve(&placing->owners, block->count, sizeof *owners);
    placing->owners.count += block->count;
    const mb_ring *ring = placing->consumer.ring;
    mb_status status = owners ? mb_check_block(ring, block) : MB_NO_MEMORY;
    if (status == MB_OK) {
        status = mb_place_copies(ring, placing->walk, block, 1, owners);
    }
    return status_is_ok(placing->consumer.state, status);
}

static bool reserve_owners(Placing *placing, Py_ssize_t count) {
    return count >= 0 &&
           (mb_list_reserve(&placing->owners, (size_t)count, sizeof(uint32_t)) || PyErr_NoMemory());
}

/* A column of pandas, NumPy or Arrow is read where it lies, with no object for each key. */
static MB_NOINLINE bool place_any_keys(Placing *placing, PyObject *keys) {
    const KeyConsumer *consumer = &placing->consumer;
    PyObject *reader = call_helper(consumer->state, "key_reader", keys);
    Source source = {0};
    const bool fine = reader && open_source(consumer, &source, reader) &&
                      reserve_owners(placing, expected_rows(&source)) &&
                      read_source(consumer, &source);
    close_source(&source);
    Py_XDECREF(reader);
    return fine;
}

static bool place_keys(Placing *placing, PyObject *keys) {
    return PyList_CheckExact(keys) || PyTuple_CheckExact(keys)
               ? reserve_owners(placing, PySequence_Fast_GET_SIZE(keys)) &&
                     read_iterable(&placing->consumer, keys, NULL)
               : place_any_keys(placing, keys);
}

/* The walk is on the heap, since the iterable's own code may recurse on top of this frame. */
static bool place_excluding(Placement *self, Placing *placing, PyObject *keys, PyObject *excluded) {
    placing->walk = mb_allocate(1, sizeof *placing->walk);
    if (!placing->walk) {
        return PyErr_NoMemory();
    }
    const mb_status status = open_walk(placing->walk, placing->consumer.ring, excluded);
    const bool fine = status == MB_OK
                          ? place_keys(placing, keys)
                          : raise_status(self->state, self->layout, status, NULL) != NULL;
    mb_walk_close(placing->walk);
    mb_free(placing->walk);
    return fine;
}

/* On success the caller ends the batch. */
static bool begin_batch(Placement *self, PyObject *keys, PyObject *exclude, Batch *batch) {
    PyObject *excluded;
    if (!read_exclusions(self->state, exclude, &excluded)) {
        return false;
    }
    if (!pin(self, &batch->pinned)) {
        Py_XDECREF(excluded);
        return false;
    }
    const mb_ring *ring = batch->pinned.ring;
    Placing placing = {.consumer = {.state = self->state,
                                    .visit = place_block,
                                    .context = &placing,
                                    .rule = str_rule_of(ring->options.layout),
                                    .refuses_nulls = true,
                                    .ring = ring}};
    const bool fine =
        excluded ? place_excluding(self, &placing, keys, excluded) : place_keys(&placing, keys);
    Py_XDECREF(excluded);
    batch->owners = placing.owners.items;
    batch->count = placing.owners.count;
    if (!fine) {
        end_batch(batch);
    }
    return fine;
}

void end_batch(const Batch *batch) {
    mb_free(batch->owners);
    unpin(&batch->pinned);
}

/* The list is hidden from the garbage collector, and so from other threads, until it is full. */
static PyObject *list_owners(const ModuleState *state, Batch batch) {
    PyObject *list = new_list((Py_ssize_t)batch.count);
    if (!list) {
        return NULL;
    }
    const bool pauses = batch.count > KEYS_BETWEEN_PAUSES;
    if (pauses) {
        PyObject_GC_UnTrack(list);
    }
    PyObject **items = PySequence_Fast_ITEMS(list);
    for (size_t i = 0; i < batch.count;) {
        if (i && !take_turns(state)) {
            Py_DECREF(list);
            return NULL;
        }
        for (const size_t end = MB_MIN(batch.count, i + KEYS_BETWEEN_PAUSES); i < end; i++) {
            const uint32_t owner = batch.owners[i];
            items[i] =
                MB_LIKELY(owner != MB_NOBODY) ? name_of(&batch.pinned, owner) : Py_NewRef(Py_None);
        }
    }
    if (pauses) {
        PyObject_GC_Track(list);
    }
    return list;
}

PyObject *placement_get_many(Placement *self, PyObject *const *args, Py_ssize_t count,
                             PyObject *keywords) {
    static const Signature signature = {"get_many", 1, 1, {"keys", "exclude"}};
    PyObject *given[MOST_PARAMETERS];
    if (!parse_arguments(&signature, args, count, keywords, given)) {
        return NULL;
    }
    PyObject *list = NULL;
    Batch batch;
    if (begin_batch(self, given[0], given[1], &batch)) {
        list = list_owners(self->state, batch);
        end_batch(&batch);
    }
    return list;
}

/* First counts one owner's keys, and then points to the next free item of that owner's list. */
typedef union {
    size_t size;
    PyObject **next;
} Bin;

typedef struct {
    uint32_t owner;
    PyObject *list;
} Group;

/* Makes each owner's list at its full size, in the order of first appearance, and hides it from
 * the garbage collector until it is filled. False with an exception. */
static bool make_lists(const Batch *batch, Bin *bins, Group *groups, size_t *count) {
    const uint32_t *owners = batch->owners;
    size_t owner_count = 0;
    for (size_t i = 0, keys = batch->count; i < keys; i++) {
        if (MB_UNLIKELY(bins[owners[i]].size++ == 0)) {
            groups[owner_count++].owner = owners[i];
        }
    }
    for (; *count < owner_count; ++*count) {
        Group *group = &groups[*count];
        group->list = new_list((Py_ssize_t)bins[group->owner].size);
        if (!group->list) {
            return false;
        }
        PyObject_GC_UnTrack(group->list);
        bins[group->owner].next = PySequence_Fast_ITEMS(group->list);
    }
    return true;
}

static PyObject *lists_by_name(const View *pinned, const Group *groups, size_t count) {
    PyObject *by_name = PyDict_New();
    for (size_t i = 0; by_name && i < count; i++) {
        PyObject_GC_Track(groups[i].list);
        PyObject *name = name_of(pinned, groups[i].owner);
        put_item(&by_name, name, Py_NewRef(groups[i].list));
        Py_DECREF(name);
    }
    return by_name;
}

PyObject *group_by_owner(Placement *self, const Batch *batch, PyObject *keys,
                         const uint32_t *rows) {
    if (batch->count && batch->owners[0] == MB_NOBODY) {
        return raise_status(self->state, self->layout, MB_NO_OWNER, NULL);
    }
    const size_t ids = batch->pinned.ring->roster.ids;
    Bin *bins = mb_allocate_zeroed(ids, sizeof *bins);
    Group *groups = mb_allocate(MB_MIN(ids, batch->count) + 1, sizeof *groups);
    size_t count = 0;
    PyObject *by_name = NULL;
    if (!bins || !groups) {
        PyErr_NoMemory();
    } else if (make_lists(batch, bins, groups, &count)) {
        PyObject **items = PySequence_Fast_ITEMS(keys);
        size_t i = 0;
        do {
            for (const size_t end = MB_MIN(batch->count, i + KEYS_BETWEEN_PAUSES); i < end; i++) {
                *bins[batch->owners[i]].next++ = Py_NewRef(items[rows ? rows[i] : i]);
            }
        } while (i < batch->count && take_turns(self->state));
        by_name = i == batch->count ? lists_by_name(&batch->pinned, groups, count) : NULL;
    }
    for (size_t i = 0; i < count; i++) {
        Py_DECREF(groups[i].list);
    }
    mb_free(bins);
    mb_free(groups);
    return by_name;
}

PyObject *hold_keys(const Placement *self, PyObject *iterable) {
    PyObject *keys = PyList_CheckExact(iterable) || PyTuple_CheckExact(iterable)
                         ? Py_NewRef(iterable)
                         : call_helper(self->state, "key_objects", iterable);
    PyObject *list = keys && check_collection(keys, "keys") ? collect(self->state, keys) : NULL;
    Py_XDECREF(keys);
    if (list && Py_REFCNT(list) > 1) { /* other code got hold of it, through the gc module */
        Py_SETREF(list, PyList_GetSlice(list, 0, PY_SSIZE_T_MAX));
    }
    if (list) {
        PyObject_GC_UnTrack(list);
    }
    return list;
}

PyObject *placement_group(Placement *self, PyObject *const *args, Py_ssize_t count,
                          PyObject *keywords) {
    static const Signature signature = {"group", 1, 1, {"keys", "exclude"}};
    PyObject *given[MOST_PARAMETERS];
    if (!parse_arguments(&signature, args, count, keywords, given)) {
        return NULL;
    }
    PyObject *keys = hold_keys(self, given[0]);
    PyObject *groups = NULL;
    Batch batch;
    if (keys && begin_batch(self, keys, given[1], &batch)) {
        groups = group_by_owner(self, &batch, keys, NULL);
        end_batch(&batch);
    }
    Py_XDECREF(keys);
    return groups;
}

static bool append_keys(void *context, const mb_key_block *block) {
    PyObject **list = (PyObject **)context;
    for (size_t i = 0; *list && i < block->count; i++) {
        const mb_bytes key = block->keys[i];
        append_item(list, block->nulls[i] ? Py_NewRef(Py_None)
                                          : PyUnicode_FromStringAndSize((const char *)key.data,
                                                                        (Py_ssize_t)key.size));
    }
    return *list != NULL;
}

/* Lists a column's keys as str, for iterating over `mobius.joined`. */
static PyObject *list_text_keys(PyObject *module, PyObject *reader) {
    PyObject *list = PyList_New(0);
    /* The keys may go to any layout, so those that layouts spell differently are refused. */
    const KeyConsumer consumer = {.state = PyModule_GetState(module),
                                  .visit = append_keys,
                                  .context = (void *)&list,
                                  .rule = STR_FOR_SOME};
    if (list && !read_column(&consumer, reader)) {
        Py_CLEAR(list);
    }
    return list;
}

static PyMethodDef functions[] = {
    {"list_text_keys", list_text_keys, METH_O, NULL},
    {NULL, NULL, 0, NULL},
};

bool add_column_functions(PyObject *module, ModuleState *state) {
    return PyModule_AddFunctions(module, functions) == 0;
}
