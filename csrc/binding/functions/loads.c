/* Tallies of loads and moves, for the analysis and for rebalancing. */
#include "binding/functions/kept_log.h"
#include "binding/functions/levelling.h"

#include "binding/runtime/errors.h"
#include "binding/runtime/long_calls.h"
#include "binding/runtime/parts.h"
#include "binding/types/codes.h"
#include "binding/types/methods.h"
#include "core/analysis/loads.h"

enum { MOST_HOT_KEYS = 1 << 30 };

/* One ring or two, pinned. Start it as all zeros, and unpin it whatever happened. */
typedef struct {
    Placement *objects[2];
    View views[2];
} Pair;

/* `second` may be None. False with an exception. */
static bool pin_pair(const ModuleState *state, PyObject *first, PyObject *second, Pair *pair) {
    PyObject *given[] = {first, second};
    for (size_t i = 0; i < (second == Py_None ? 1 : 2); i++) {
        if (!PyObject_TypeCheck(given[i], state->placement_type)) {
            PyErr_Format(PyExc_TypeError, "%R is not a ring", given[i]);
            return false;
        }
        if (!pin((Placement *)given[i], &pair->views[i])) {
            return false;
        }
        pair->objects[i] = (Placement *)given[i];
    }
    return true;
}

static void unpin_pair(const Pair *pair) {
    for (size_t i = 0; i < 2 && pair->objects[i]; i++) {
        unpin(&pair->views[i]);
    }
}

/* Takes over the list's items. */
static PyObject *wrap_ranks(mb_list *ranks, const Pair *pair, size_t which) {
    if (!mb_list_reserve(ranks, 0, sizeof(int32_t))) {
        return PyErr_NoMemory();
    }
    PyObject *names = sorted_names(pair->objects[which], &pair->views[which]);
    if (!names) {
        return NULL;
    }
    const mb_list taken = *ranks;
    *ranks = (mb_list){0};
    return new_codes(pair->objects[which]->state, taken.items, taken.count, names);
}

/* (firsts, lasts, sources, targets), or None */
static PyObject *wrap_moves(mb_tally *tally, const Pair *pair) {
    mb_moves *moves = &tally->moves;
    if (!tally->keeps_moves || !pair->objects[1]) {
        Py_RETURN_NONE;
    }
    return Py_BuildValue("NNNN", bytes_of(moves->firsts.items, moves->firsts.count, 8),
                         bytes_of(moves->lasts.items, moves->lasts.count, 8),
                         wrap_ranks(&moves->sources, pair, 0),
                         wrap_ranks(&moves->targets, pair, 1));
}

/* [(key, binary, owner, size, missed)] */
static PyObject *wrap_hottest(const mb_tally *tally) {
    PyObject *hottest = PyList_New(0);
    for (size_t i = 0; hottest && i < tally->hot.candidates.count; i++) {
        const mb_hot_key *key = (const mb_hot_key *)tally->hot.candidates.items + i;
        const mb_bytes text = mb_hot_key_text(&tally->hot, key);
        append_item(&hottest, Py_BuildValue("y#OOdd", text.data, (Py_ssize_t)text.size,
                                            key->binary ? Py_True : Py_False,
                                            tally->before.ring->roster.handles[key->owner],
                                            key->counter.size, key->counter.missed));
    }
    return hottest;
}

static PyObject *wrap_loads(const mb_side *side) {
    return bytes_of(side->loads, side->ring ? side->ring->roster.count : 0, sizeof(double));
}

static mb_status take_traffic(void *tally, const mb_traffic *traffic) {
    return mb_tally_traffic(tally, traffic);
}

static bool tally_slot_loads(const ModuleState *state, mb_tally *tally, PyObject *given,
                             double *total) {
    double *loads = copy_slot_loads(given, tally->before.ring->slots, total);
    const bool fine = loads && status_is_ok(state, mb_tally_slots(tally, loads));
    mb_free(loads);
    return fine;
}

/* `source` is None for every position or slot, a buffer with a load for each slot of one ring, or
 * batches. */
static bool tally_source(ModuleState *state, mb_tally *tally, PyObject *source, Tallier *tallier) {
    if (source == Py_None) {
        return status_is_ok(state, mb_tally_exactly(tally));
    }
    return PyObject_CheckBuffer(source) && !tally->after.ring
               ? tally_slot_loads(state, tally, source, &tallier->totals.size)
               : read_traffic(state, source, tallier);
}

static PyObject *run_tally(ModuleState *state, mb_tally *tally, const Pair *pair, size_t replicas,
                           PyObject *source) {
    Tallier tallier = {{pair->views[0].ring, pair->views[1].ring}, take_traffic, tally, {0}};
    if (!status_is_ok(state, mb_tally_open(tally, tallier.rings[0], tallier.rings[1], replicas)) ||
        !tally_source(state, tally, source, &tallier) ||
        !status_is_ok(state, mb_tally_finish(tally))) {
        return NULL;
    }
    return Py_BuildValue("NNNNNNdn", wrap_totals(&tallier.totals), wrap_loads(&tally->before),
                         wrap_loads(&tally->after), wrap_transfers(&tally->transfers),
                         wrap_moves(tally, pair), wrap_hottest(tally), tally->hot.forgotten,
                         (Py_ssize_t)tally->distinct.count);
}

/* (before, after or None, replicas, source, most_hot_keys, keeps_moves, distinct) -> the
 * fields of mobius.analysis._loads.Tally */
static PyObject *tally_loads(PyObject *module, PyObject *args) {
    ModuleState *state = PyModule_GetState(module);
    PyObject *rings[2];
    PyObject *source;
    unsigned replicas;
    unsigned most_hot_keys;
    int keeps_moves;
    int distinct;
    if (!PyArg_ParseTuple(args, "OOIOIpp", &rings[0], &rings[1], &replicas, &source, &most_hot_keys,
                          &keeps_moves, &distinct)) {
        return NULL;
    }
    /* On the heap, since the code that gives the keys may recurse on top of this frame. */
    mb_tally *tally = mb_allocate_zeroed(1, sizeof *tally);
    if (!tally) {
        return PyErr_NoMemory();
    }
    mb_pace pace = long_call(state);
    tally->pace = &pace;
    tally->keeps_moves = keeps_moves;
    tally->counts_keys_once = distinct;
    tally->most_hot_keys = MB_MIN(most_hot_keys, (unsigned)MOST_HOT_KEYS);
    Pair pair = {0};
    PyObject *result = pin_pair(state, rings[0], rings[1], &pair)
                           ? run_tally(state, tally, &pair, MB_MAX(replicas, 1), source)
                           : NULL;
    mb_tally_close(tally);
    mb_free(tally);
    unpin_pair(&pair);
    return result;
}

/* (first ring, second ring, batches) -> what keep_log returns */
static PyObject *read_log(PyObject *module, PyObject *args) {
    ModuleState *state = PyModule_GetState(module);
    PyObject *given[2];
    PyObject *batches;
    Pair pair = {0};
    PyObject *log = NULL;
    if (PyArg_ParseTuple(args, "OO!O", &given[0], state->placement_type, &given[1], &batches) &&
        pin_pair(state, given[0], given[1], &pair)) {
        const mb_ring *const rings[] = {pair.views[0].ring, pair.views[1].ring};
        log = keep_log(state, rings, batches);
    }
    unpin_pair(&pair);
    return log;
}

/* (first, second) -> "positions", "slots" or None */
static PyObject *what_is_shared(PyObject *module, PyObject *args) {
    const ModuleState *state = PyModule_GetState(module);
    PyObject *rings[2];
    Pair pair = {0};
    PyObject *shared = NULL;
    if (PyArg_ParseTuple(args, "OO!", &rings[0], state->placement_type, &rings[1]) &&
        pin_pair(state, rings[0], rings[1], &pair)) {
        const mb_ring *first = pair.views[0].ring;
        const mb_ring *second = pair.views[1].ring;
        shared = Py_BuildValue("z", mb_share_positions(first, second) ? "positions"
                                    : mb_share_slots(first, second)   ? "slots"
                                                                      : NULL);
    }
    unpin_pair(&pair);
    return shared;
}

typedef struct {
    const mb_ring *ring;
    double *loads;
} SlotLoads;

static mb_status take_slot_traffic(void *context, const mb_traffic *traffic) {
    const SlotLoads *slots = context;
    return mb_add_cell_loads(slots->ring, traffic, slots->loads);
}

/* (ring, batches) -> (totals, a double for each slot) */
static PyObject *tally_slots(PyObject *module, PyObject *args) {
    ModuleState *state = PyModule_GetState(module);
    Placement *object;
    PyObject *batches;
    View pinned;
    if (!PyArg_ParseTuple(args, "O!O", state->placement_type, &object, &batches) ||
        !pin(object, &pinned)) {
        return NULL;
    }
    const size_t count = pinned.ring->owners ? mb_count_cells(pinned.ring) : 0;
    SlotLoads slots = {pinned.ring, mb_allocate_zeroed(count, sizeof(double))};
    Tallier tallier = {{pinned.ring, NULL}, take_slot_traffic, &slots, {0}};
    PyObject *result = NULL;
    if (status_is_ok(state, !slots.loads ? MB_NO_MEMORY
                            : count      ? MB_OK
                                         : MB_NO_OWNER) &&
        read_traffic(state, batches, &tallier)) {
        result = Py_BuildValue("NN", wrap_totals(&tallier.totals),
                               bytes_of(slots.loads, count, sizeof(double)));
    }
    mb_free(slots.loads);
    unpin(&pinned);
    return result;
}

/* Each member's vnodes, or units of weight, as 64-bit integers in the order of the names. */
static PyObject *count_vnodes(PyObject *module, PyObject *args) {
    const ModuleState *state = PyModule_GetState(module);
    Placement *object;
    View pinned;
    if (!PyArg_ParseTuple(args, "O!", state->placement_type, &object) || !pin(object, &pinned)) {
        return NULL;
    }
    const mb_roster *roster = &pinned.ring->roster;
    const mb_alphabet *alphabet = alphabet_of(state, pinned.ring);
    PyObject *counts = alphabet ? bytes_of(NULL, roster->count, 8) : NULL;
    for (size_t rank = 0; counts && rank < roster->count; rank++) {
        memcpy(PyBytes_AS_STRING(counts) + 8 * rank, &roster->seats[alphabet->ids[rank]].vnodes, 8);
    }
    unpin(&pinned);
    return counts;
}

static PyMethodDef functions[] = {
    {"tally_loads", tally_loads, METH_VARARGS, NULL},
    {"tally_slots", tally_slots, METH_VARARGS, NULL},
    {"read_log", read_log, METH_VARARGS, NULL},
    {"count_held", count_held, METH_VARARGS, NULL},
    {"level_by_count", level_by_count, METH_VARARGS, NULL},
    {"level_by_load", level_by_load, METH_VARARGS, NULL},
    {"what_is_shared", what_is_shared, METH_VARARGS, NULL},
    {"count_vnodes", count_vnodes, METH_VARARGS, NULL},
    {"arrow_sizes", arrow_sizes, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

bool add_load_functions(PyObject *module, ModuleState *state) {
    return PyModule_AddFunctions(module, functions) == 0;
}
