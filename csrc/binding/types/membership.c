/* The calls that set a ring up or change it. mobius._rings.member has checked each member, which
 * arrives as its bare name, as (name, weight, zone) with None for what was left unsaid, or as the
 * whole record (name, key, weight, zone). */
#include "binding/convert/arguments.h"
#include "binding/convert/options.h"
#include "binding/runtime/errors.h"
#include "binding/runtime/long_calls.h"
#include "binding/types/methods.h"

#include "core/ring/changes.h"

static bool read_placement_key(PyObject *key, mb_spec *spec) {
    if (PyBytes_Check(key)) {
        spec->key_kind = MB_KEY_BYTES;
        spec->key =
            (mb_bytes){(const uint8_t *)PyBytes_AS_STRING(key), (size_t)PyBytes_GET_SIZE(key)};
    } else if (key != Py_None) {
        spec->key_kind = MB_KEY_TEXT;
        return read_name(key, &spec->key);
    }
    return true;
}

/* It runs no Python code, and the spec borrows from `member`. */
static bool read_spec(PyObject *member, mb_spec *spec) {
    const Py_ssize_t size = PyTuple_CheckExact(member) ? PyTuple_GET_SIZE(member) : 0;
    const bool has_fields = size == 3 || size == 4;
    PyObject *name = has_fields ? PyTuple_GET_ITEM(member, 0) : member;
    PyObject *weight = has_fields ? PyTuple_GET_ITEM(member, size - 2) : Py_None;
    PyObject *zone = has_fields ? PyTuple_GET_ITEM(member, size - 1) : Py_None;
    /* A subclass could run code when it is released. */
    if (!PyUnicode_CheckExact(name) || (weight != Py_None && !PyFloat_Check(weight))) {
        PyErr_SetString(PyExc_TypeError, "expected a name or (name, key, weight, zone)");
        return false;
    }
    *spec = (mb_spec){.handle = name, .weight = weight == Py_None ? 1 : PyFloat_AS_DOUBLE(weight)};
    if (size != 4) {
        spec->unsaid = MB_UNSAID_KEY | (weight == Py_None ? MB_UNSAID_WEIGHT : 0U) |
                       (zone == Py_None ? MB_UNSAID_ZONE : 0U);
    }
    return read_name(name, &spec->name) &&
           (size != 4 || read_placement_key(PyTuple_GET_ITEM(member, 1), spec)) &&
           (zone == Py_None || read_name(zone, &spec->zone));
}

/* All the members to be and, for a SlotMap, their table. */
typedef struct {
    mb_spec *specs; /* for mb_free, whatever happened */
    size_t count;
    const char *owners; /* a uint32_t for each slot */
    Py_ssize_t owners_size;
} Fleet;

static bool read_fleet(PyObject *members, Fleet *fleet) {
    fleet->count = (size_t)PyTuple_GET_SIZE(members);
    fleet->specs = mb_allocate(fleet->count, sizeof *fleet->specs);
    bool read = fleet->specs || PyErr_NoMemory();
    for (size_t i = 0; read && i < fleet->count; i++) {
        read = read_spec(PyTuple_GET_ITEM(members, (Py_ssize_t)i), &fleet->specs[i]);
    }
    return read;
}

static mb_status set_fleet(mb_edit *edit, const void *arguments) {
    const Fleet *fleet = arguments;
    return fleet->owners
               ? mb_edit_set_owners(edit, fleet->specs, fleet->count, (const void *)fleet->owners,
                                    (size_t)fleet->owners_size / sizeof(uint32_t))
               : mb_edit_set_members(edit, fleet->specs, fleet->count);
}

static mb_status add_member(mb_edit *edit, const void *spec) { return mb_edit_add(edit, spec); }

static mb_status remove_member(mb_edit *edit, const void *spec) {
    return mb_edit_remove(edit, spec);
}

static mb_status set_weight(mb_edit *edit, const void *spec) {
    return mb_edit_set_weight(edit, spec);
}

static mb_status replace_member(mb_edit *edit, const void *specs) {
    return mb_edit_replace(edit, specs, (const mb_spec *)specs + 1);
}

static PyObject *change_one(Placement *self, PyObject *member, Change *change) {
    mb_spec spec;
    return read_spec(member, &spec) ? change_ring(self, change, &spec) : NULL;
}

PyObject *placement_add(Placement *self, PyObject *argument) {
    return change_one(self, argument, add_member);
}

PyObject *placement_remove(Placement *self, PyObject *argument) {
    return change_one(self, argument, remove_member);
}

PyObject *placement_set_weight(Placement *self, PyObject *argument) {
    return change_one(self, argument, set_weight);
}

PyObject *placement_replace(Placement *self, PyObject *argument) {
    PyObject *names[2];
    mb_spec specs[2];
    return PyArg_ParseTuple(argument, "UU", &names[0], &names[1]) &&
                   read_spec(names[0], &specs[0]) && read_spec(names[1], &specs[1])
               ? change_ring(self, replace_member, specs)
               : NULL;
}

/* (members, a table or nothing) */
PyObject *placement_set_members(Placement *self, PyObject *argument) {
    PyObject *members;
    Fleet fleet = {0};
    PyObject *changed = NULL;
    if (PyArg_ParseTuple(argument, "O!|z#", &PyTuple_Type, &members, &fleet.owners,
                         &fleet.owners_size) &&
        read_fleet(members, &fleet)) {
        changed = change_ring(self, set_fleet, &fleet);
    }
    mb_free(fleet.specs);
    return changed;
}

/* A new ring of the fleet, or NULL with an exception. */
static mb_ring *build_ring(const ModuleState *state, PyObject *options, const Fleet *fleet,
                           bool stored) {
    mb_pace pace = long_call(state);
    mb_edit edit = {.ring = open_ring(options), .pace = &pace};
    if (!edit.ring) {
        return NULL;
    }
    const mb_status status = stored && !fleet->owners
                                 ? mb_edit_restore(&edit, fleet->specs, fleet->count)
                                 : set_fleet(&edit, fleet);
    mb_edit_finish(&edit);
    if (status != MB_OK) {
        raise_status(state, edit.ring->options.layout, status, edit.culprit);
        mb_close(edit.ring);
        return NULL;
    }
    return edit.ring;
}

/* (options, members, a table or nothing, whether they were stored) */
PyObject *placement_set_up(Placement *self, PyObject *argument) {
    PyObject *options;
    PyObject *members;
    Fleet fleet = {0};
    int stored = false;
    mb_ring *ring = NULL;
    if (PyArg_ParseTuple(argument, "O!O!|z#p", &PyDict_Type, &options, &PyTuple_Type, &members,
                         &fleet.owners, &fleet.owners_size, &stored) &&
        read_fleet(members, &fleet)) {
        ring = build_ring(self->state, options, &fleet, stored);
    }
    mb_free(fleet.specs);
    return ring && install(self, ring) ? Py_NewRef(Py_None) : NULL;
}

PyObject *placement_share(Placement *self, PyObject *argument) {
    View pinned;
    if (!PyObject_TypeCheck(argument, self->state->placement_type)) {
        return PyErr_Format(PyExc_TypeError, "expected a ring, not %s", Py_TYPE(argument)->tp_name);
    }
    return pin((Placement *)argument, &pinned) && install(self, (mb_ring *)pinned.ring)
               ? Py_NewRef(Py_None)
               : NULL;
}
