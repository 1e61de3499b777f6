/* The C types that Ring and the other public classes descend from. */
#include "binding/convert/arguments.h"
#include "binding/runtime/parts.h"
#include "binding/types/methods.h"

static PyObject *placement_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    ModuleState *state = state_of_type(type);
    Placement *self = state ? (Placement *)type->tp_alloc(type, 0) : NULL;
    if (!self) {
        return NULL;
    }
    self->state = state;
    self->long_change_lock = PyThread_allocate_lock();
    if (!self->long_change_lock) {
        Py_DECREF(self);
        return PyErr_NoMemory();
    }
    return (PyObject *)self;
}

/* It holds only strings, so it cannot be part of a cycle. */
static void placement_dealloc(Placement *self) {
    mb_ring_release(self->ring);
    Py_XDECREF(self->names);
    if (self->long_change_lock) {
        PyThread_free_lock(self->long_change_lock);
    }
    free_instance((PyObject *)self);
}

static Py_ssize_t placement_length(Placement *self) {
    View view;
    if (!open_view(self, &view)) {
        return -1;
    }
    uint32_t count = view.ring->roster.count;
    close_view(&view);
    return (Py_ssize_t)count;
}

/* Only the subclass knows what else, such as a Member, stands for a name. */
static int contains_other(Placement *self, PyObject *object) {
    PyObject *answer =
        PyObject_CallMethodOneArg((PyObject *)self, self->state->contains_attribute, object);
    const int found = answer ? PyObject_IsTrue(answer) : -1;
    Py_XDECREF(answer);
    return found;
}

static int placement_contains(Placement *self, PyObject *name) {
    mb_bytes text;
    View view;
    if (!PyUnicode_Check(name)) {
        return contains_other(self, name);
    }
    if (!read_name(name, &text)) {
        if (!PyErr_ExceptionMatches(PyExc_UnicodeEncodeError)) {
            return -1;
        }
        PyErr_Clear(); /* no member has a lone surrogate in its name */
        return 0;
    }
    if (!open_view(self, &view)) {
        return -1;
    }
    uint32_t id = mb_roster_find(&view.ring->roster, text);
    close_view(&view);
    return id != MB_NOBODY;
}

static PyObject *placement_size_of(Placement *self, PyObject *unused) {
    View view;
    if (!open_view(self, &view)) {
        return NULL;
    }
    size_t size = mb_ring_size_of(view.ring);
    close_view(&view);
    return PyLong_FromSize_t((size_t)Py_TYPE(self)->tp_basicsize + size);
}

#define FAST (METH_FASTCALL | METH_KEYWORDS)

#define GET_TEXT                                                                                   \
    "Return the name of the member that owns the key, or None if nobody can.\n\n"                  \
    "A key is a str, bytes, an integer or a UUID."
#define OWNER_TEXT "Return what get does, but raise EmptyRingError where it would give None."
#define GET_MANY_TEXT "Return what get gives for each key of an iterable, all from one membership."
#define GROUP_TEXT                                                                                 \
    "Return a dict from each owner to its keys: your own objects, in input order.\n\n"             \
    "Raise EmptyRingError if a key has no owner."

/* The first four are Placement's own functions, listed again to show `exclude`. */
static PyMethodDef ordered_methods[] = {
    {"get", AS_METHOD(placement_get), FAST,
     "get($self, /, key, *, exclude=())\n--\n\n" GET_TEXT
     " `exclude` names members to skip, because they are down."},
    {"owner", AS_METHOD(placement_owner), FAST,
     "owner($self, /, key, *, exclude=())\n--\n\n" OWNER_TEXT},
    {"get_many", AS_METHOD(placement_get_many), FAST,
     "get_many($self, /, keys, *, exclude=())\n--\n\n" GET_MANY_TEXT},
    {"group", AS_METHOD(placement_group), FAST,
     "group($self, /, keys, *, exclude=())\n--\n\n" GROUP_TEXT},
    {"ordered", AS_METHOD(placement_ordered), FAST,
     "ordered($self, /, key, n=None, *, exclude=())\n--\n\n"
     "Return the members, or the first n, in the key's order of preference.\n\n"
     "Each is the one that would own the key if those before it were removed."},
    {"replicas", AS_METHOD(placement_replicas), FAST,
     "replicas($self, /, key, n, *, exclude=())\n--\n\n"
     "Return up to n members to hold copies of the key.\n\n"
     "The first is its owner, and no zone repeats before all are used."},
    {NULL, NULL, 0, NULL},
};

static PyMethodDef slotted_methods[] = {
    {"slot", AS_METHOD(placement_slot), FAST,
     "slot($self, /, key)\n--\n\nReturn the number, from 0, of the slot that the key falls in."},
    {NULL, NULL, 0, NULL},
};

static PyMethodDef methods[] = {
    {"get", AS_METHOD(placement_get), FAST, "get($self, /, key)\n--\n\n" GET_TEXT},
    {"owner", AS_METHOD(placement_owner), FAST, "owner($self, /, key)\n--\n\n" OWNER_TEXT},
    {"get_many", AS_METHOD(placement_get_many), FAST,
     "get_many($self, /, keys)\n--\n\n" GET_MANY_TEXT},
    {"group", AS_METHOD(placement_group), FAST, "group($self, /, keys)\n--\n\n" GROUP_TEXT},
    {"position", AS_METHOD(placement_position), FAST,
     "position($self, /, key)\n--\n\nReturn the number that the layout hashes the key to."},
    {"shares", AS_METHOD(placement_shares), METH_NOARGS,
     "shares($self, /)\n--\n\n"
     "Return the fraction of all keys that each member owns, computed and not sampled."},
    {"__sizeof__", AS_METHOD(placement_size_of), METH_NOARGS,
     "__sizeof__($self, /)\n--\n\nReturn the size in bytes, with the table and the members."},
    {"_set_up", AS_METHOD(placement_set_up), METH_VARARGS, NULL},
    {"_share", AS_METHOD(placement_share), METH_O, NULL},
    {"_add", AS_METHOD(placement_add), METH_O, NULL},
    {"_remove", AS_METHOD(placement_remove), METH_O, NULL},
    {"_set_weight", AS_METHOD(placement_set_weight), METH_O, NULL},
    {"_replace", AS_METHOD(placement_replace), METH_VARARGS, NULL},
    {"_set_members", AS_METHOD(placement_set_members), METH_VARARGS, NULL},
    {"_options", AS_METHOD(placement_options), METH_NOARGS, NULL},
    {"_version", AS_METHOD(placement_version), METH_NOARGS, NULL},
    {"_records", AS_METHOD(placement_records), METH_NOARGS, NULL},
    {"_names", AS_METHOD(placement_names), METH_NOARGS, NULL},
    {"_points", AS_METHOD(placement_points), METH_NOARGS, NULL},
    {"_assign", AS_METHOD(placement_assign), METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "The lookups that every way of placing keys has."},
    {Py_tp_new, (void *)placement_new},
    {Py_tp_dealloc, (void *)placement_dealloc},
    {Py_tp_methods, methods},
    {Py_sq_length, (void *)placement_length},
    {Py_sq_contains, (void *)placement_contains},
    {0, NULL},
};

static PyType_Spec placement_spec = {
    .name = "_mobius.Placement",
    .basicsize = sizeof(Placement),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_IMMUTABLETYPE,
    .slots = slots,
};

static bool add_subtype(PyObject *module, const ModuleState *state, const char *name,
                        PyMethodDef *its_methods) {
    PyType_Slot its_slots[] = {{Py_tp_methods, its_methods}, {0, NULL}};
    PyType_Spec spec = {.name = name, .flags = placement_spec.flags, .slots = its_slots};
    PyTypeObject *type = add_type(module, &spec, state->placement_type);
    Py_XDECREF(type);
    return type != NULL;
}

bool add_scheme_types(PyObject *module, ModuleState *state) {
    state->placement_type = add_type(module, &placement_spec, NULL);
    return state->placement_type &&
           add_subtype(module, state, "_mobius.OrderedPlacement", ordered_methods) &&
           add_subtype(module, state, "_mobius.SlottedPlacement", slotted_methods);
}
