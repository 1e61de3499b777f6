/* `allocate`, `distribute` and `leaders`, which share a fixed set of keys out among the members. */
#include "binding/convert/arguments.h"
#include "binding/convert/exclusions.h"
#include "binding/runtime/errors.h"
#include "binding/runtime/long_calls.h"
#include "binding/runtime/parts.h"
#include "binding/types/batches.h"

#include <math.h>

#include "core/util/list.h"
#include "core/work/allocate.h"
#include "core/work/distribute.h"
#include "core/work/leaders.h"

enum { ITEM_STEPS = 50 };

/* One call. It is on the heap, since a key's own code may recurse on top of it. */
typedef struct {
    ModuleState *state;
    mb_pace pace;
    mb_scratch scratch; /* every array of the call, and the keys that had to be spelt */
    /* `leaders` has no ring, and uses none of the rest */
    Placement *placement;
    View pinned;
    mb_walk walk;
    PyObject *keys; /* from hold_keys */
    uint32_t count;
} Job;

static bool succeeded(const Job *job, mb_status status) {
    return status == MB_OK || raise_status(job->state, job->placement->layout, status, NULL);
}

/* An array that lasts as long as the job, or NULL with an exception. */
static void *new_array(Job *job, size_t count, size_t item_size) {
    const size_t alignment = sizeof(uint64_t);
    uint8_t *room = count < PTRDIFF_MAX / 2 / item_size
                        ? mb_scratch_take(&job->scratch, count * item_size + alignment)
                        : NULL;
    return room ? room + (alignment - (uintptr_t)room % alignment) : (void *)PyErr_NoMemory();
}

static bool check_count(uint64_t count, const char *what) {
    return count <= MB_MAX_COPIES ||
           PyErr_Format(PyExc_ValueError, "there can be at most 2^30 %s", what);
}

static void end_job(Job *job) {
    mb_walk_close(&job->walk);
    unpin(&job->pinned);
    mb_scratch_clear(&job->scratch);
    Py_DECREF(job->keys);
    mb_free(job);
}

/* NULL with an exception. `exclude` may be NULL. */
static Job *begin_job(Placement *placement, PyObject *iterable, PyObject *exclude) {
    PyObject *excluded = NULL;
    PyObject *keys = layout_of(placement) && read_exclusions(placement->state, exclude, &excluded)
                         ? hold_keys(placement, iterable)
                         : NULL;
    Job *job = keys ? mb_allocate(1, sizeof *job) : NULL;
    if (!job || !pin(placement, &job->pinned)) {
        if (keys && !job) {
            PyErr_NoMemory();
        }
        mb_free(job);
        Py_XDECREF(keys);
        Py_XDECREF(excluded);
        return NULL;
    }
    job->state = placement->state;
    job->placement = placement;
    job->pace = long_call(placement->state);
    job->keys = keys;
    job->count = (uint32_t)PyList_GET_SIZE(keys);
    mb_scratch_init(&job->scratch);
    const mb_status status = open_walk(&job->walk, job->pinned.ring, excluded);
    Py_XDECREF(excluded);
    if (!succeeded(job, status) || !check_count((uint64_t)PyList_GET_SIZE(keys), "keys")) {
        end_job(job);
        return NULL;
    }
    return job;
}

/* The bytes of each key in a tuple or a list from hold_keys, or NULL with an exception. */
static mb_bytes *read_keys(Job *job, PyObject *keys, const mb_layout *layout) {
    PyObject *const *items = PySequence_Fast_ITEMS(keys);
    const Py_ssize_t count = PySequence_Fast_GET_SIZE(keys);
    mb_bytes *texts = new_array(job, (size_t)count, sizeof *texts);
    for (Py_ssize_t i = 0; texts && i < count; i++) {
        MB_PREFETCH(items[MB_MIN(i + 16, count - 1)]); /* a plan's keys lie all over memory */
        if (!read_key(job->state, layout, items[i], &job->scratch, &texts[i]) ||
            !mb_keep_going(&job->pace, ITEM_STEPS + (uint64_t)texts[i].size)) {
            return NULL;
        }
    }
    return texts;
}

static PyObject *allocate(PyObject *module, PyObject *args) {
    const ModuleState *state = PyModule_GetState(module);
    Placement *placement;
    PyObject *keys;
    double factor;
    Job *job = PyArg_ParseTuple(args, "O!Od", state->placement_type, &placement, &keys, &factor)
                   ? begin_job(placement, keys, NULL)
                   : NULL;
    if (!job) {
        return NULL;
    }
    const mb_bytes *texts = read_keys(job, job->keys, placement->layout);
    uint32_t *rows = texts ? new_array(job, job->count, 2 * sizeof *rows) : NULL;
    PyObject *groups = NULL;
    if (rows) {
        const Batch batch = {
            .pinned = job->pinned, .owners = rows + job->count, .count = job->count};
        if (succeeded(job, mb_allocate_keys(&job->walk, factor, texts, job->count, rows,
                                            batch.owners, &job->pace))) {
            groups = group_by_owner(placement, &batch, job->keys, rows);
        }
    }
    end_job(job);
    return groups;
}

static bool read_size(PyObject *size, PyObject *key, double *value) {
    *value = PyFloat_AsDouble(size);
    if (PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_TypeError)) {
        PyErr_Clear();
        return PyErr_Format(PyExc_TypeError, "the size of key %R must be a number, not %s", key,
                            Py_TYPE(size)->tp_name);
    }
    if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_OverflowError)) {
        return false;
    }
    PyErr_Clear(); /* an overflow left -1 */
    return (isfinite(*value) && *value >= 0) ||
           PyErr_Format(PyExc_ValueError, "the size of key %R must be finite and 0 or more, not %R",
                        key, size);
}

/* `sizes` is None, or a tuple with one for each key. */
static bool read_sizes(Job *job, PyObject *sizes, mb_work *work) {
    if (!PyTuple_Check(sizes)) {
        return true;
    }
    double *values = new_array(job, job->count, sizeof *values);
    for (uint32_t i = 0; values && i < job->count; i++) {
        if (!read_size(PyTuple_GET_ITEM(sizes, i), PyList_GET_ITEM(job->keys, i), &values[i]) ||
            !mb_keep_going(&job->pace, ITEM_STEPS)) {
            return false;
        }
    }
    work->sizes = values;
    return values != NULL;
}

/* False with an exception if it is None, NaN or the like. */
static bool check_label(const Job *job, PyObject *label, PyObject *key) {
    if (PyUnicode_CheckExact(label) || PyLong_CheckExact(label)) {
        return true;
    }
    PyObject *answer = call_helper(job->state, "is_null", label);
    const bool is_null = answer == Py_True;
    Py_XDECREF(answer);
    return answer && (!is_null || PyErr_Format(PyExc_ValueError,
                                               "spread_by has no label for key %R, only %R: give "
                                               "every key one, such as 'other'",
                                               key, label));
}

/* Numbers a label by the first row that has it. `rows` is a dict of those. */
static bool read_label(Job *job, PyObject *label, PyObject *rows, uint32_t row, uint32_t *number) {
    PyObject *key = PyList_GET_ITEM(job->keys, row);
    if (Py_TYPE(label)->tp_hash == PyObject_HashNotImplemented) {
        return PyErr_Format(PyExc_TypeError,
                            "the label of key %R must be hashable, as a str or a tuple is, not %s",
                            key, Py_TYPE(label)->tp_name);
    }
    PyObject *own = PyLong_FromUnsignedLong(row);
    PyObject *first = own ? PyDict_SetDefault(rows, label, own) : NULL;
    const size_t found = first ? PyLong_AsSize_t(first) : SIZE_MAX;
    Py_XDECREF(own);
    *number = (uint32_t)MB_MIN(found, row); /* a label's own code could have changed the dict */
    return found != SIZE_MAX && (found < row || check_label(job, label, key));
}

/* `labels` is None, or a tuple with one for each key. */
static bool read_labels(Job *job, PyObject *labels, mb_work *work) {
    if (!PyTuple_Check(labels)) {
        return true;
    }
    uint32_t *numbers = new_array(job, job->count, sizeof *numbers);
    PyObject *rows = numbers ? PyDict_New() : NULL;
    bool read = rows != NULL;
    for (uint32_t i = 0; read && i < job->count; i++) {
        read = read_label(job, PyTuple_GET_ITEM(labels, i), rows, i, &numbers[i]) &&
               mb_keep_going(&job->pace, 2 * (uint64_t)ITEM_STEPS);
    }
    Py_XDECREF(rows);
    work->labels = numbers;
    return read;
}

/* Adds one member's part of an earlier plan to `all_keys` and `owners`, if it is still there. */
static bool read_holding(Job *job, PyObject *holding, PyObject *all_keys, mb_list *owners) {
    PyObject *member;
    PyObject *iterable;
    mb_bytes name;
    PyObject *keys = PyArg_Parse(holding, "(OO)", &member, &iterable) && read_name(member, &name)
                         ? hold_keys(job->placement, iterable)
                         : NULL;
    if (!keys) {
        return false;
    }
    const uint32_t id = mb_roster_find(&job->pinned.ring->roster, name);
    const size_t count = id == MB_NOBODY ? 0 : (size_t)PyList_GET_SIZE(keys);
    uint32_t *ids = mb_list_reserve(owners, count, sizeof *ids);
    const bool added =
        (ids || PyErr_NoMemory()) && check_count(owners->count + count, "keys in previous") &&
        (!count || PyList_SetSlice(all_keys, PY_SSIZE_T_MAX, PY_SSIZE_T_MAX, keys) == 0);
    Py_DECREF(keys);
    for (size_t i = 0; added && ids && i < count; i++) {
        ids[i] = id;
    }
    owners->count += count;
    return added && mb_keep_going(&job->pace, 10 * (ITEM_STEPS + (uint64_t)count));
}

/* Gives each member that can get keys an empty list, in order of name. NULL with an exception. */
static PyObject *new_plan(Job *job, PyObject **lists) {
    const mb_ring *ring = job->pinned.ring;
    const mb_alphabet *alphabet = alphabet_of(job->state, ring);
    PyObject *by_name = alphabet ? PyDict_New() : NULL;
    for (uint32_t rank = 0; by_name && rank < ring->roster.count; rank++) {
        const uint32_t id = alphabet->ids[rank];
        if (mb_takes_work(&job->walk, id)) {
            PyObject *name = name_of(&job->pinned, id);
            lists[id] = PyList_New(0);
            put_item(&by_name, name, Py_XNewRef(lists[id]));
            Py_DECREF(name);
        }
        if (by_name && !mb_keep_looping(&job->pace, rank, 4 * (uint64_t)ITEM_STEPS)) {
            Py_CLEAR(by_name);
        }
    }
    return by_name;
}

static PyObject *wrap_plan(Job *job, const mb_plan *plan, uint32_t replicas) {
    const uint32_t ids = job->pinned.ring->roster.ids;
    PyObject **lists = new_array(job, ids, sizeof(PyObject *));
    if (!lists) {
        return NULL;
    }
    memset((void *)lists, 0, ids * sizeof(PyObject *));
    PyObject *by_name = new_plan(job, lists);
    const uint32_t *owner = plan->owners;
    for (uint32_t turn = 0; by_name && turn < job->count; turn++) {
        PyObject *key = PyList_GET_ITEM(job->keys, plan->rows[turn]);
        if (job->count - turn > 16) { /* keys come in an order that the cache cannot foresee */
            MB_PREFETCH(PySequence_Fast_ITEMS(job->keys) + plan->rows[turn + 16]);
            MB_PREFETCH(PyList_GET_ITEM(job->keys, plan->rows[turn + 8]));
        }
        for (uint32_t copy = 0; by_name && copy < replicas; copy++) {
            if (PyList_Append(lists[*owner++], key) < 0 || !mb_keep_going(&job->pace, ITEM_STEPS)) {
                Py_CLEAR(by_name);
            }
        }
    }
    for (uint32_t id = 0; id < ids; id++) {
        Py_XDECREF(lists[id]);
    }
    return by_name;
}

static PyObject *run_distribute(Job *job, const mb_work *work) {
    const uint64_t copies = (uint64_t)job->count * work->replicas;
    mb_plan plan = {0};
    plan.rows = check_count(copies, "keys times replicas")
                    ? new_array(job, job->count + (size_t)copies, sizeof *plan.rows)
                    : NULL;
    if (!plan.rows) {
        return NULL;
    }
    plan.owners = plan.rows + job->count;
    if (!succeeded(job, mb_distribute(&job->walk, work, &plan, &job->pace))) {
        return NULL;
    }
    if (plan.repeated != MB_NOBODY) {
        return PyErr_Format(PyExc_ValueError,
                            "key %R is given twice (7, '7' and b'7' are one key): give each key "
                            "once, and use sizes for keys that count for more",
                            PyList_GET_ITEM(job->keys, plan.repeated));
    }
    return wrap_plan(job, &plan, work->replicas);
}

static PyObject *distribute_job(Job *job, PyObject *sizes, PyObject *labels, size_t replicas,
                                PyObject *previous) {
    const mb_layout *layout = job->placement->layout;
    mb_work work = {.count = job->count,
                    .replicas = (uint32_t)MB_MIN(replicas, job->walk.available)};
    work.keys = read_keys(job, job->keys, &unspelt);
    work.spelt = work.keys && layout->spelling != MB_AS_GIVEN ? read_keys(job, job->keys, layout)
                                                              : work.keys;
    PyObject *previous_keys =
        work.spelt && read_sizes(job, sizes, &work) && read_labels(job, labels, &work)
            ? PyList_New(0)
            : NULL;
    if (!previous_keys) {
        return NULL;
    }
    PyObject_GC_UnTrack(previous_keys); /* so that no other code can find it and change it */
    mb_list owners = {0};
    bool read = true;
    for (Py_ssize_t i = 0; read && i < PyTuple_GET_SIZE(previous); i++) {
        read = read_holding(job, PyTuple_GET_ITEM(previous, i), previous_keys, &owners);
    }
    work.previous_count = (uint32_t)owners.count;
    work.previous_owners = owners.items;
    work.previous_keys = read ? read_keys(job, previous_keys, &unspelt) : NULL;
    PyObject *plan = work.previous_keys ? run_distribute(job, &work) : NULL;
    mb_free(owners.items);
    Py_DECREF(previous_keys);
    return plan;
}

static bool is_column_of(const Job *job, PyObject *column) {
    return !PyTuple_Check(column) || PyTuple_GET_SIZE(column) == (Py_ssize_t)job->count;
}

/* `previous` is a tuple of pairs, each of a name and its keys. */
static PyObject *distribute(PyObject *module, PyObject *args) {
    const ModuleState *state = PyModule_GetState(module);
    Placement *placement;
    PyObject *keys;
    PyObject *sizes;
    PyObject *labels;
    PyObject *copies;
    PyObject *previous;
    PyObject *exclude;
    size_t replicas;
    if (!PyArg_ParseTuple(args, "O!OOOOO!O", state->placement_type, &placement, &keys, &sizes,
                          &labels, &copies, &PyTuple_Type, &previous, &exclude) ||
        !read_count(copies, "replicas", &replicas)) {
        return NULL;
    }
    Job *job = begin_job(placement, keys, exclude);
    if (!job) {
        return NULL;
    }
    const bool is_sound = replicas && is_column_of(job, sizes) && is_column_of(job, labels);
    PyObject *plan =
        is_sound ? distribute_job(job, sizes, labels, replicas, previous)
                 : PyErr_Format(PyExc_ValueError, "distribute has not checked its arguments");
    end_job(job);
    return plan;
}

/* Fills in each key's member. `counts` has each member's number of keys in the plan, and then again
 * among the earlier leaders. */
static bool read_counts(Job *job, PyObject *counts, mb_copies *plan) {
    uint32_t *owners = new_array(job, plan->count, sizeof *owners);
    uint32_t row = 0;
    for (uint32_t i = 0; owners && i < 2 * plan->members; i++) {
        size_t count;
        if (!read_count(PyTuple_GET_ITEM(counts, i), "a count", &count) ||
            !mb_keep_going(&job->pace, ITEM_STEPS + (uint64_t)count)) {
            return false;
        }
        for (; count && row < plan->count; count--) {
            owners[row++] = i % plan->members;
        }
        plan->copies = i < plan->members ? row : plan->copies;
    }
    plan->count = row;
    plan->owners = owners;
    return owners != NULL;
}

/* A list of keys for each member, or NULL with an exception. */
static PyObject *wrap_leaders(Job *job, PyObject *keys, const mb_copies *plan,
                              const mb_leadership *result) {
    if (result->repeated != MB_NOBODY) {
        return PyErr_Format(PyExc_ValueError,
                            "a member of the plan has key %R twice (7, '7' and b'7' are one key): "
                            "pass a plan as distribute makes it",
                            PyTuple_GET_ITEM(keys, result->repeated));
    }
    if (result->odd != MB_NOBODY) {
        return PyErr_Format(
            PyExc_ValueError,
            "every key of the plan must have the same number of copies, but %R has "
            "%u and %R has %u: pass it to distribute as previous to get one that does",
            PyTuple_GET_ITEM(keys, result->chosen[0]), (unsigned)result->replicas,
            PyTuple_GET_ITEM(keys, result->odd), (unsigned)result->odd_copies);
    }
    PyObject **lists = new_array(job, plan->members, sizeof(PyObject *));
    uint32_t made = 0;
    bool is_whole = lists != NULL;
    while (is_whole && made < plan->members) {
        lists[made] = PyList_New(0);
        is_whole = lists[made] != NULL;
        made += is_whole;
    }
    for (uint32_t i = 0; is_whole && i < result->keys; i++) {
        const uint32_t pair = result->chosen[i];
        if (result->keys - i > 16) {
            MB_PREFETCH(PySequence_Fast_ITEMS(keys) + result->chosen[i + 16]);
            MB_PREFETCH(plan->owners + result->chosen[i + 16]);
            MB_PREFETCH(PyTuple_GET_ITEM(keys, result->chosen[i + 8]));
        }
        is_whole = PyList_Append(lists[plan->owners[pair]], PyTuple_GET_ITEM(keys, pair)) == 0 &&
                   mb_keep_going(&job->pace, ITEM_STEPS);
    }
    PyObject *all = is_whole ? PyTuple_New(made) : NULL;
    for (uint32_t member = 0; member < made; member++) {
        if (all) {
            PyTuple_SET_ITEM(all, member, lists[member]);
        } else {
            Py_DECREF(lists[member]);
        }
    }
    return all;
}

/* `keys` is a tuple of the plan's keys and then the earlier leaders', each part member by member.
 */
static PyObject *leaders(PyObject *module, PyObject *args) {
    PyObject *keys;
    PyObject *counts;
    if (!PyArg_ParseTuple(args, "O!O!", &PyTuple_Type, &keys, &PyTuple_Type, &counts) ||
        !check_count((uint64_t)PyTuple_GET_SIZE(keys) / 2, "keys in a plan") ||
        !check_count((uint64_t)PyTuple_GET_SIZE(counts) / 2, "members")) {
        return NULL;
    }
    Job *job = mb_allocate(1, sizeof *job);
    if (!job) {
        return PyErr_NoMemory();
    }
    job->state = PyModule_GetState(module);
    job->pace = long_call(job->state);
    mb_scratch_init(&job->scratch);
    mb_copies plan = {.members = (uint32_t)(PyTuple_GET_SIZE(counts) / 2),
                      .count = (uint32_t)PyTuple_GET_SIZE(keys),
                      .keys = read_keys(job, keys, &unspelt)};
    mb_leadership result = {0};
    if (plan.keys && read_counts(job, counts, &plan)) {
        result.chosen = new_array(job, plan.copies, sizeof *result.chosen);
    }
    PyObject *lists =
        result.chosen && status_is_ok(job->state, mb_choose_leaders(&plan, &result, &job->pace))
            ? wrap_leaders(job, keys, &plan, &result)
            : NULL;
    mb_scratch_clear(&job->scratch);
    mb_free(job);
    return lists;
}

static PyObject *hold_keys_for_python(PyObject *module, PyObject *args) {
    const ModuleState *state = PyModule_GetState(module);
    Placement *placement;
    PyObject *iterable;
    PyObject *keys = PyArg_ParseTuple(args, "O!O", state->placement_type, &placement, &iterable)
                         ? hold_keys(placement, iterable)
                         : NULL;
    if (keys) {
        PyObject_GC_Track(keys);
    }
    return keys;
}

static PyMethodDef functions[] = {
    {"allocate", allocate, METH_VARARGS, NULL},
    {"distribute", distribute, METH_VARARGS, NULL},
    {"leaders", leaders, METH_VARARGS, NULL},
    {"list_keys", hold_keys_for_python, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

bool add_work_functions(PyObject *module, ModuleState *state) {
    return PyModule_AddFunctions(module, functions) == 0;
}
