/* The calls that describe a ring. Each works on a pinned snapshot. */
#include "binding/convert/options.h"
#include "binding/runtime/errors.h"
#include "binding/runtime/long_calls.h"
#include "binding/types/methods.h"

/* What it takes to make one item of a result. */
enum { OBJECT_STEPS = 200 };

static PyObject *describe(Placement *self, PyObject *(*describer)(Placement *, const View *)) {
    View pinned;
    if (!pin(self, &pinned)) {
        return NULL;
    }
    PyObject *description = describer(self, &pinned);
    unpin(&pinned);
    return description;
}

static PyObject *describe_options(Placement *self, const View *pinned) {
    return options_dict(&pinned->ring->options);
}

PyObject *placement_options(Placement *self, PyObject *argument) {
    return describe(self, describe_options);
}

static PyObject *describe_version(Placement *self, const View *pinned) {
    return PyLong_FromUnsignedLongLong(pinned->ring->version);
}

PyObject *placement_version(Placement *self, PyObject *argument) {
    return describe(self, describe_version);
}

/* ((name, key, weight, zone), label) */
static PyObject *make_record(const mb_spec *spec) {
    const char *label = (const char *)spec->key.data;
    Py_ssize_t size = (Py_ssize_t)spec->key.size;
    return Py_BuildValue(spec->key_kind == MB_KEY_BYTES ? "(Oy#dz#)y#" : "(Oz#dz#)y#", spec->handle,
                         spec->key_kind == MB_KEY_NONE ? NULL : label, size, spec->weight,
                         (const char *)spec->zone.data, (Py_ssize_t)spec->zone.size, label, size);
}

static PyObject *describe_members(Placement *self, const View *pinned) {
    const mb_roster *roster = &pinned->ring->roster;
    uint32_t *ids = mb_roster_listing(roster);
    mb_pace pace = long_call(self->state);
    PyObject *records = ids ? PyList_New(0) : PyErr_NoMemory();
    for (size_t i = 0; ids && records && i < roster->count; i++) {
        const mb_spec *spec = &roster->seats[ids[i]].member->spec;
        append_item(&records, mb_keep_going(&pace, OBJECT_STEPS) ? make_record(spec) : NULL);
    }
    mb_free(ids);
    return records;
}

PyObject *placement_records(Placement *self, PyObject *argument) {
    return describe(self, describe_members);
}

static PyObject *sort_names(const ModuleState *state, const mb_ring *ring) {
    const mb_alphabet *alphabet = alphabet_of(state, ring);
    PyObject *names = alphabet ? PyTuple_New((Py_ssize_t)ring->roster.count) : NULL;
    for (uint32_t rank = 0; names && rank < ring->roster.count; rank++) {
        PyObject *name = ring->roster.handles[alphabet->ids[rank]];
        PyTuple_SET_ITEM(names, (Py_ssize_t)rank, Py_NewRef(name));
    }
    return names;
}

/* Kept from call to call, so that a short column does not pay for a large fleet. */
PyObject *sorted_names(Placement *self, const View *pinned) {
    lock(&self->names_lock);
    PyObject *names = self->names_version == pinned->ring->version ? Py_NewRef(self->names) : NULL;
    unlock(&self->names_lock);
    if (names) {
        return names;
    }
    names = sort_names(self->state, pinned->ring);
    if (names) {
        lock(&self->names_lock);
        PyObject *earlier = self->names;
        self->names = Py_NewRef(names);
        self->names_version = pinned->ring->version;
        unlock(&self->names_lock);
        Py_XDECREF(earlier);
    }
    return names;
}

PyObject *placement_names(Placement *self, PyObject *argument) {
    return describe(self, sorted_names);
}

static PyObject *make_point(const View *pinned, mb_ranked vnode) {
    uint64_t number = mb_layout_shown(pinned->ring->options.layout, vnode.key);
    PyObject *position = PyLong_FromUnsignedLongLong(number);
    PyObject *name = pinned->ring->roster.handles[vnode.item];
    PyObject *point = position ? PyTuple_Pack(2, position, name) : NULL;
    Py_XDECREF(position);
    return point;
}

static PyObject *describe_points(Placement *self, const View *pinned) {
    PyObject *points = PyList_New(0);
    mb_pace pace = long_call(self->state);
    mb_ranked vnode;
    for (size_t slot = 0; points && mb_table_next(&pinned->ring->table, &slot, &vnode);) {
        append_item(&points, mb_keep_going(&pace, OBJECT_STEPS) ? make_point(pinned, vnode) : NULL);
    }
    return points;
}

PyObject *placement_points(Placement *self, PyObject *argument) {
    return describe(self, describe_points);
}

static PyObject *describe_shares(Placement *self, const View *pinned) {
    const mb_ring *ring = pinned->ring;
    const mb_alphabet *alphabet = alphabet_of(self->state, ring);
    if (!alphabet) {
        return NULL;
    }
    double *shares = mb_allocate(ring->roster.ids, sizeof *shares);
    mb_pace pace = long_call(self->state);
    const mb_status status = shares ? mb_ring_shares(ring, shares, &pace) : MB_NO_MEMORY;
    PyObject *by_name = status_is_ok(self->state, status) ? PyDict_New() : NULL;
    for (uint32_t rank = 0; status == MB_OK && by_name && rank < ring->roster.count; rank++) {
        uint32_t id = alphabet->ids[rank];
        put_item(&by_name, ring->roster.handles[id],
                 mb_keep_going(&pace, OBJECT_STEPS) ? PyFloat_FromDouble(shares[id]) : NULL);
    }
    mb_free(shares);
    return by_name;
}

PyObject *placement_shares(Placement *self, PyObject *argument) {
    return describe(self, describe_shares);
}
