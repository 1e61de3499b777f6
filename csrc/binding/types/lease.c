/* A lease on a Balancer's member. It is written in C so that no signal handler can run between
 * taking the member and the `with` block, or between the block and giving the member back. */
#include "binding/types/lease.h"

#include "binding/convert/arguments.h"

typedef struct {
    PyObject_HEAD
    Ledger *ledger;
    PyObject *key;
    PyObject *excluded; /* from read_exclusions */
    Holds holds;
} Lease;

PyObject *ledger_lease(Ledger *self, PyObject *const *args, Py_ssize_t count, PyObject *keywords) {
    static const Signature signature = {"lease", 1, 1, {"key", "cost", "exclude"}};
    PyObject *given[MOST_PARAMETERS];
    PyObject *excluded = NULL;
    uint64_t cost = 1;
    const Placement *placement = ring_of_ledger(self);
    if (!placement || !parse_arguments(&signature, args, count, keywords, given) ||
        (given[1] && !read_bounded(given[1], "cost", 1, MB_MAX_COST, &cost)) ||
        (given[2] && !read_ledger_exclusions(self, given[2], &excluded))) {
        return NULL;
    }
    Lease *lease = PyObject_GC_New(Lease, placement->state->lease_type);
    if (!lease) {
        Py_XDECREF(excluded);
        return NULL;
    }
    lease->ledger = (Ledger *)Py_NewRef(self);
    lease->key = Py_NewRef(given[0]);
    lease->excluded = excluded;
    lease->holds = (Holds){.cost = cost};
    PyObject_GC_Track(lease);
    return (PyObject *)lease;
}

static PyObject *lease_enter(Lease *self, PyObject *unused) {
    return take_member(self->ledger, self->key, self->excluded, &self->holds);
}

/* Gives the innermost member back, which cannot fail. False if there is none. */
static bool end_hold(Lease *self) {
    mb_ledger *ledger = &self->ledger->ledger;
    Holds *holds = &self->holds;
    mb_member *dead = NULL;
    lock(&self->ledger->lock);
    const Hold hold = holds->innermost;
    if (MB_LIKELY(hold.member)) {
        mb_account *account = MB_LIKELY(hold.version == ledger->version)
                                  ? &ledger->accounts[hold.id]
                                  : mb_ledger_find_again(ledger, hold.id, hold.member->spec.name);
        mb_ledger_subtract(ledger, account, holds->cost);
        mb_member_release(hold.member, &dead);
        holds->innermost =
            holds->outer.count ? ((Hold *)holds->outer.items)[--holds->outer.count] : (Hold){0};
    }
    unlock(&self->ledger->lock);
    if (MB_UNLIKELY(dead)) {
        mb_members_bury(dead);
    }
    return hold.member != NULL;
}

static PyObject *lease_exit(Lease *self, PyObject *const *args, Py_ssize_t count) {
    return end_hold(self) ? Py_NewRef(Py_None)
                          : PyErr_Format(PyExc_ValueError,
                                         "this lease was not entered: use it in a with statement");
}

/* There is no tp_clear: a lease never changes what it refers to, so it cannot close a cycle. */
static int lease_traverse(Lease *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE(self));
    Py_VISIT(self->ledger);
    Py_VISIT(self->key);
    Py_VISIT(self->excluded);
    return 0;
}

/* A lease that is dropped before it is left, as by an interrupted ExitStack, ends here. */
static void lease_dealloc(Lease *self) {
    PyObject_GC_UnTrack(self);
    Py_TRASHCAN_BEGIN(self, lease_dealloc); /* the key is not checked yet, and may be a lease */
    while (MB_UNLIKELY(self->holds.innermost.member)) {
        end_hold(self);
    }
    mb_free(self->holds.outer.items);
    Py_DECREF(self->key);
    Py_XDECREF(self->excluded);
    Py_DECREF(self->ledger);
    free_instance((PyObject *)self);
    Py_TRASHCAN_END;
}

static PyMethodDef lease_methods[] = {
    {"__enter__", AS_METHOD(lease_enter), METH_NOARGS, NULL},
    {"__exit__", AS_METHOD(lease_exit), METH_FASTCALL, NULL},
    {NULL, NULL, 0, NULL},
};

static PyType_Slot lease_slots[] = {
    {Py_tp_doc, "Holds a member of a Balancer for the length of a with block."},
    {Py_tp_dealloc, (void *)lease_dealloc},
    {Py_tp_traverse, (void *)lease_traverse},
    {Py_tp_methods, lease_methods},
    {0, NULL},
};

static PyType_Spec lease_spec = {
    .name = "_mobius.Lease",
    .basicsize = sizeof(Lease),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_HAVE_GC |
             Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .slots = lease_slots,
};

PyTypeObject *add_lease_type(PyObject *module) { return add_type(module, &lease_spec, NULL); }
