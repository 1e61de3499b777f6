/* The C base of Balancer, which is a ledger and the ring that it follows. */
#include "binding/convert/arguments.h"
#include "binding/runtime/parts.h"
#include "binding/types/lease.h"

static PyObject *ledger_acquire(Ledger *self, PyObject *const *args, Py_ssize_t count,
                                PyObject *keywords) {
    static const Signature signature = {"acquire", 1, 1, {"key", "exclude"}};
    PyObject *given[MOST_PARAMETERS];
    PyObject *excluded = NULL;
    if (!parse_arguments(&signature, args, count, keywords, given) ||
        (given[1] && !read_ledger_exclusions(self, given[1], &excluded))) {
        return NULL;
    }
    PyObject *name = take_member(self, given[0], excluded, NULL);
    Py_XDECREF(excluded);
    return name;
}

static PyObject *ledger_release(Ledger *self, PyObject *const *args, Py_ssize_t count,
                                PyObject *keywords) {
    static const Signature signature = {"release", 1, 1, {"member"}};
    PyObject *given[MOST_PARAMETERS];
    mb_bytes name;
    LedgerEntry entry;
    if (!parse_arguments(&signature, args, count, keywords, given) || !read_name(given[0], &name) ||
        !enter_ledger(self, &entry)) {
        return NULL;
    }
    if (entry.status == MB_OK) {
        mb_account *account = mb_ledger_find(&self->ledger, entry.view.ring, name);
        if (MB_LIKELY(account && account->acquired)) {
            account->acquired--;
            mb_ledger_subtract(&self->ledger, account, 1);
        } else {
            entry.status = MB_NO_LEASE;
        }
    }
    return leave_ledger(self, &entry, given[0]) ? Py_NewRef(Py_None) : NULL;
}

typedef struct {
    PyObject *name;
    uint64_t load;
} Load;

/* Present members, and departed ones that still hold leases. */
static size_t copy_loads(const mb_ledger *ledger, Load *loads) {
    size_t count = 0;
    for (size_t i = 0; i < ledger->ids + ledger->departed; i++) {
        const mb_account *account = &ledger->accounts[i];
        if (account->member && (i < ledger->ids || account->load)) {
            loads[count++] =
                (Load){Py_NewRef((PyObject *)account->member->spec.handle), account->load};
        }
    }
    return count;
}

static PyObject *ledger_loads(Ledger *self, PyObject *unused) {
    LedgerEntry entry;
    if (!enter_ledger(self, &entry)) {
        return NULL;
    }
    Load *loads = mb_allocate(self->ledger.ids + self->ledger.departed, sizeof *loads);
    entry.status = loads ? entry.status : MB_NO_MEMORY;
    size_t count = entry.status == MB_OK ? copy_loads(&self->ledger, loads) : 0;
    PyObject *by_name = leave_ledger(self, &entry, NULL) ? PyDict_New() : NULL;
    for (size_t i = 0; i < count; i++) {
        if (by_name) {
            put_item(&by_name, loads[i].name, PyLong_FromUnsignedLongLong(loads[i].load));
        }
        Py_DECREF(loads[i].name);
    }
    mb_free(loads);
    return by_name;
}

static PyObject *ledger_set_up(Ledger *self, PyObject *args) {
    const ModuleState *state = state_of_type(Py_TYPE(self));
    Placement *placement;
    unsigned long long numerator;
    unsigned long long denominator;
    unsigned long long min_cap;
    if (!state ||
        !PyArg_ParseTuple(args, "O!KKK", state->placement_type, &placement, &numerator,
                          &denominator, &min_cap) ||
        !layout_of(placement)) {
        return NULL;
    }
    lock(&self->lock);
    bool first = atomic_load(&self->placement) == NULL;
    if (first) {
        self->ledger.rule =
            (mb_cap_rule){numerator, denominator, (double)numerator / (double)denominator, min_cap};
        atomic_store(&self->placement, (Placement *)Py_NewRef(placement));
    }
    unlock(&self->lock);
    return first
               ? Py_NewRef(Py_None)
               : PyErr_Format(PyExc_TypeError, "this %s is set up already", Py_TYPE(self)->tp_name);
}

/* There is no tp_clear: a cycle through the ring also runs through a dictionary, which has one. */
static int ledger_traverse(Ledger *self, visitproc visit, void *arg) {
    Placement *placement = atomic_load(&self->placement);
    Py_VISIT(Py_TYPE(self));
    Py_VISIT(placement);
    Py_VISIT(self->last.contents);
    Py_VISIT(self->last.names);
    return 0;
}

static void ledger_dealloc(Ledger *self) {
    Placement *placement = atomic_load(&self->placement);
    mb_member *dead = NULL;
    PyObject_GC_UnTrack(self);
    mb_ledger_clear(&self->ledger, &dead);
    mb_members_bury(dead);
    Py_XDECREF(placement);
    Py_XDECREF(self->last.contents);
    Py_XDECREF(self->last.names);
    free_instance((PyObject *)self);
}

static PyMethodDef methods[] = {
    {"acquire", AS_METHOD(ledger_acquire), METH_FASTCALL | METH_KEYWORDS,
     "acquire($self, /, key, *, exclude=())\n--\n\n"
     "Take a lease on the first member in the key's order that has room, and return its name."},
    {"release", AS_METHOD(ledger_release), METH_FASTCALL | METH_KEYWORDS,
     "release($self, /, member)\n--\n\n"
     "End one lease from `acquire`, even on a member that has left the ring since."},
    {"lease", AS_METHOD(ledger_lease), METH_FASTCALL | METH_KEYWORDS,
     "lease($self, /, key, *, cost=1, exclude=())\n--\n\n"
     "Return a context manager that chooses a member as `acquire` does, and gives its name.\n\n"
     "The member carries `cost` more load until the block ends, however it ends."},
    {"_loads", AS_METHOD(ledger_loads), METH_NOARGS, NULL},
    {"_set_up", AS_METHOD(ledger_set_up), METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "The leases of a Balancer."},
    {Py_tp_new, (void *)PyType_GenericNew},
    {Py_tp_dealloc, (void *)ledger_dealloc},
    {Py_tp_traverse, (void *)ledger_traverse},
    {Py_tp_methods, methods},
    {0, NULL},
};

static PyType_Spec ledger_spec = {
    .name = "_mobius.Ledger",
    .basicsize = sizeof(Ledger),
    .flags =
        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_HAVE_GC,
    .slots = slots,
};

bool add_balancer_types(PyObject *module, ModuleState *state) {
    state->ledger_type = add_type(module, &ledger_spec, NULL);
    state->lease_type = state->ledger_type ? add_lease_type(module) : NULL;
    return state->lease_type != NULL;
}
