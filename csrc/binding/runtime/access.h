/* Who may touch a snapshot, and when. This file and access.c alone know whether there is a GIL.
 *
 * A view is for a lookup: until it is closed, run no Python code, raise nothing, and create no
 * object that the garbage collector tracks. A pin is for anything longer: it keeps that membership
 * while the ring moves on. A change goes through change_ring. */
#ifndef MOBIUS_ACCESS_H
#define MOBIUS_ACCESS_H

#include "binding/runtime/state.h"

#include "core/ring/commit.h"
#include "core/util/locks.h"

/* The C base of every public class that places keys. */
typedef struct {
    PyObject_HEAD
    mb_ring *ring; /* NULL until __init__ */
    mb_rwlock ring_lock;
    _Atomic(const mb_layout *) layout; /* set once, after `ring` */
    ModuleState *state;
    atomic_size_t long_change; /* 0, or a count that rises while a long change is being made */
    atomic_ulong long_changer; /* the thread that is making it */
    PyThread_type_lock long_change_lock; /* it holds this, for other changes to sleep on */
    mb_spinlock names_lock;
    uint64_t names_version;
    PyObject *names; /* the sorted tuple that was last asked for */
} Placement;

typedef struct Reader Reader;

typedef struct {
    const mb_ring *ring;
    Reader *reader;
} View;

/* Sets the exception for an object whose __init__ has not run. */
void raise_uninitialized(PyObject *self);

/* NULL with an exception. */
MB_INLINE const mb_layout *layout_of(Placement *self) {
    const mb_layout *layout = atomic_load_explicit(&self->layout, memory_order_acquire);
    if (MB_UNLIKELY(!layout)) {
        raise_uninitialized((PyObject *)self);
    }
    return layout;
}

/* Whether a list's items stay alive for as long as we run no Python code. */
#define MAY_BORROW_ITEMS HAS_GIL

#ifdef Py_GIL_DISABLED
#define HAS_GIL false

bool open_view(Placement *self, View *view);
void close_view(const View *view);
PyObject *name_of(const View *view, uint32_t id);

/* On 3.14t, PyList_New frees a wild pointer if it has no room for the items, unless the list itself
 * came from the free list. So we put one there first. */
static inline PyObject *new_list(Py_ssize_t size) {
    PyObject *spare = PyList_New(0);
    if (!spare) {
        return NULL;
    }
    Py_DECREF(spare);
    return PyList_New(size);
}

/* Keeps other threads from changing a built-in container. */
#define BEGIN_READING(container) Py_BEGIN_CRITICAL_SECTION(container)
#define END_READING() Py_END_CRITICAL_SECTION()

static inline void lock(mb_spinlock *spinlock) { mb_spin_lock(spinlock); }
static inline void unlock(mb_spinlock *spinlock) { mb_spin_unlock(spinlock); }
#else
#define HAS_GIL true

/* False with an exception. */
MB_INLINE bool open_view(Placement *self, View *view) {
    *view = (View){self->ring, NULL};
    if (MB_UNLIKELY(!view->ring)) {
        raise_uninitialized((PyObject *)self);
    }
    return view->ring != NULL;
}

MB_INLINE void close_view(const View *view) {}

/* A new reference to a member's name, from a view or a pin. It cannot fail. */
MB_INLINE PyObject *name_of(const View *view, uint32_t id) {
    return Py_NewRef((PyObject *)view->ring->roster.handles[id]);
}

MB_INLINE PyObject *new_list(Py_ssize_t size) { return PyList_New(size); }

#define BEGIN_READING(container) {
#define END_READING() }

/* For a few steps that follow the rules of a view. */
MB_INLINE void lock(mb_spinlock *spinlock) {}
MB_INLINE void unlock(mb_spinlock *spinlock) {}
#endif

/* False with an exception. */
bool pin(Placement *self, View *pinned);
void unpin(const View *pinned);

/* For a pinned ring, since sorting a large fleet pauses. NULL with an exception. */
const mb_alphabet *alphabet_of(const ModuleState *state, const mb_ring *ring);

/* Gives an object its first snapshot, and takes over the reference. False with an exception. */
bool install(Placement *self, mb_ring *ring);

typedef mb_status Change(mb_edit *edit, const void *arguments);

/* Makes a change, atomically, and returns whether the ring now differs. NULL with an exception. The
 * change may be tried more than once, and runs no Python code except through its pace. */
PyObject *change_ring(Placement *self, Change *change, const void *arguments);

#endif
