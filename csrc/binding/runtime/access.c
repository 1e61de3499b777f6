#include "binding/runtime/access.h"

#include "binding/runtime/errors.h"
#include "binding/runtime/long_calls.h"

void raise_uninitialized(PyObject *self) {
    PyErr_Format(PyExc_TypeError, "this %s is not set up: its __init__ has not run",
                 Py_TYPE(self)->tp_name);
}

const mb_alphabet *alphabet_of(const ModuleState *state, const mb_ring *ring) {
    mb_pace pace = long_call(state);
    return status_is_ok(state, mb_sort_names(ring, &pace)) ? mb_ring_alphabet(ring) : NULL;
}

#ifdef Py_GIL_DISABLED
/* A thread is attached all the while that it holds a ring's lock. os.fork stops the world first,
 * which waits for such threads, so a child never inherits a lock that is held. */

enum { CACHED_NAMES = 4096, LONGEST_CACHED_NAME = 256 };
static const char reader_key[] = "mobius._native.reader";

/* One thread's record of its locks, and its own copies of names: threads that all count references
 * to the same string would spend their time handing its cache line back and forth. */
struct Reader {
    mb_lock_reader *locks;
    struct {
        uint64_t serial;
        PyObject *name;
    } names[CACHED_NAMES];
};

/* A thread state's id is never reused in its interpreter, nor is an interpreter's. */
static _Thread_local struct {
    Reader *reader;
    uint64_t thread_id;
    int64_t interpreter_id;
} last_used;

static void free_reader(PyObject *capsule) {
    Reader *reader = PyCapsule_GetPointer(capsule, reader_key);
    if (last_used.reader == reader) {
        last_used.reader = NULL;
    }
    for (size_t i = 0; i < CACHED_NAMES; i++) {
        Py_XDECREF(reader->names[i].name);
    }
    if (reader->locks) {
        mb_lock_reader_free(reader->locks);
    }
    PyMem_RawFree(reader);
}

/* The thread state's dictionary owns the reader, and frees it when the thread ends. */
static MB_NOINLINE Reader *find_reader(void) {
    PyObject *owner = PyThreadState_GetDict();
    PyObject *capsule = NULL;
    if (!owner || PyDict_GetItemStringRef(owner, reader_key, &capsule) < 0) {
        return (Reader *)PyErr_NoMemory();
    }
    if (!capsule) {
        Reader *reader = PyMem_RawCalloc(1, sizeof *reader);
        capsule = reader ? PyCapsule_New(reader, reader_key, free_reader) : NULL;
        if (!capsule) {
            PyMem_RawFree(reader);
            return (Reader *)PyErr_NoMemory();
        }
        reader->locks = mb_lock_reader_new();
        if (!reader->locks || PyDict_SetItemString(owner, reader_key, capsule) < 0) {
            Py_DECREF(capsule);
            return (Reader *)PyErr_NoMemory();
        }
    }
    Reader *reader = PyCapsule_GetPointer(capsule, reader_key);
    Py_DECREF(capsule);
    return reader;
}

static Reader *current_reader(void) {
    PyThreadState *thread = PyThreadState_Get();
    const uint64_t thread_id = PyThreadState_GetID(thread);
    const int64_t interpreter_id = PyInterpreterState_GetID(thread->interp);
    if (MB_UNLIKELY(!last_used.reader || last_used.thread_id != thread_id ||
                    last_used.interpreter_id != interpreter_id)) {
        last_used.reader = find_reader();
        last_used.thread_id = thread_id;
        last_used.interpreter_id = interpreter_id;
    }
    return last_used.reader;
}

/* Detaches, so that a thread that waits holds up neither the garbage collector nor a fork. */
static MB_NOINLINE void wait_a_moment(void) {
    PyThreadState *thread = PyEval_SaveThread();
    mb_yield_cpu();
    PyEval_RestoreThread(thread);
}

bool open_view(Placement *self, View *view) {
    view->reader = layout_of(self) ? current_reader() : NULL;
    if (!view->reader) {
        return false;
    }
    while (!mb_try_read_lock(&self->ring_lock, view->reader->locks)) {
        wait_a_moment();
    }
    view->ring = self->ring;
    return true;
}

void close_view(const View *view) { mb_read_unlock(view->reader->locks); }

static MB_NOINLINE PyObject *copy_name(Reader *reader, size_t slot, const mb_member *member) {
    mb_bytes text = member->spec.name;
    PyObject *copy =
        text.size <= LONGEST_CACHED_NAME
            ? PyUnicode_FromStringAndSize((const char *)text.data, (Py_ssize_t)text.size)
            : NULL;
    if (!copy) {
        PyErr_Clear();
        return Py_NewRef((PyObject *)member->spec.handle);
    }
    reader->names[slot].serial = member->serial;
    Py_XSETREF(reader->names[slot].name, copy);
    return Py_NewRef(copy);
}

PyObject *name_of(const View *view, uint32_t id) {
    const mb_roster *roster = &view->ring->roster;
    if (roster->count > CACHED_NAMES) {
        return Py_NewRef((PyObject *)roster->handles[id]);
    }
    const mb_member *member = roster->seats[id].member;
    /* By id, so that the name need not wait for the member to be read. Serials keep rings apart. */
    const mb_member *first = roster->seats[0].member;
    const size_t slot = (size_t)(((first ? first->serial : 0) + id) % CACHED_NAMES);
    return MB_LIKELY(view->reader->names[slot].serial == member->serial)
               ? Py_NewRef(view->reader->names[slot].name)
               : copy_name(view->reader, slot, member);
}

static void begin_writing(Placement *self) {
    while (!mb_try_write_lock(&self->ring_lock)) {
        wait_a_moment();
    }
}

static void end_writing(Placement *self) { mb_write_unlock(&self->ring_lock); }
#else
static void begin_writing(Placement *self) {}
static void end_writing(Placement *self) {}
#endif

bool pin(Placement *self, View *pinned) {
    if (!open_view(self, pinned)) {
        return false;
    }
    mb_ring_retain(pinned->ring);
    close_view(pinned);
    return true;
}

void unpin(const View *pinned) { mb_ring_release((mb_ring *)pinned->ring); }

bool install(Placement *self, mb_ring *ring) {
    begin_writing(self);
    bool first = self->ring == NULL;
    if (first) {
        self->ring = ring;
        atomic_store_explicit(&self->layout, ring->options.layout, memory_order_release);
    }
    end_writing(self);
    if (!first) {
        mb_ring_release(ring);
        PyErr_Format(PyExc_TypeError,
                     "this %s is set up already, and its options are fixed: use set_members",
                     Py_TYPE(self)->tp_name);
    }
    return first;
}

/* Waits while another long change makes progress, or else a stream of short changes would keep it
 * from ever finishing. One that has stopped is passed over, since a fork may have left it behind.
 * False with an exception. */
static MB_NOINLINE bool wait_for_long_change(Placement *self) {
    enum { MOST_IDLE_MICROSECONDS = 200000 };
    if (atomic_load(&self->long_changer) == PyThread_get_thread_ident()) {
        return true; /* we are a signal handler or finalizer, and the change is waiting for us */
    }
    for (size_t seen; (seen = atomic_load(&self->long_change)) != 0;) {
        PyThreadState *thread = PyEval_SaveThread();
        const PyLockStatus woken =
            PyThread_acquire_lock_timed(self->long_change_lock, MOST_IDLE_MICROSECONDS, 1);
        if (woken == PY_LOCK_ACQUIRED) {
            PyThread_release_lock(self->long_change_lock);
        }
        PyEval_RestoreThread(thread);
        if (!take_turns(self->state)) {
            return false;
        }
        if (woken == PY_LOCK_ACQUIRED) {
            break;
        }
        if (woken == PY_LOCK_FAILURE) { /* this does nothing if it has made progress */
            atomic_compare_exchange_strong(&self->long_change, &seen, 0);
        }
    }
    return true;
}

static bool show_progress(const void *context) {
    Placement *self = (Placement *)context;
    atomic_store(&self->long_changer, PyThread_get_thread_ident());
    atomic_fetch_add(&self->long_change, 1);
    return true;
}

static bool pause_long_change(const void *context) {
    return show_progress(context) && take_turns(((const Placement *)context)->state);
}

/* Works on a copy while lookups go on, and starts again if somebody else changed the ring first. A
 * timer's signal handler could do that for ever, so after a few tries we run no Python code. */
static MB_NOINLINE mb_status change_slowly(Placement *self, Change *change, const void *arguments,
                                           mb_edit *edit) {
    enum { TRIES_WITH_PAUSES = 5 };
    for (int tries = 0;; tries++) {
        View before;
        if (!wait_for_long_change(self) || !pin(self, &before)) {
            return MB_INTERRUPTED;
        }
        mb_pace pace = {tries < TRIES_WITH_PAUSES ? pause_long_change : show_progress, self, 0};
        *edit = (mb_edit){.ring = mb_ring_retain(before.ring), .pace = &pace};
        /* The lock only makes others wait their turn, so we can do without it. */
        const bool locked = PyThread_acquire_lock(self->long_change_lock, NOWAIT_LOCK);
        show_progress(self);
        const mb_status status = change(edit, arguments);
        mb_ring *spare = edit->ring;
        begin_writing(self);
        const bool overtaken = self->ring != before.ring;
        if (status == MB_OK && !overtaken) {
            spare = self->ring;
            self->ring = edit->ring;
        }
        end_writing(self);
        atomic_store(&self->long_change, 0);
        if (locked) {
            PyThread_release_lock(self->long_change_lock);
        }
        edit->pace = NULL;
        mb_ring_release(spare);
        mb_edit_finish(edit);
        unpin(&before);
        if (status != MB_OK || !overtaken) {
            return status;
        }
    }
}

PyObject *change_ring(Placement *self, Change *change, const void *arguments) {
    const mb_layout *layout = layout_of(self);
    if (!layout || (atomic_load_explicit(&self->long_change, memory_order_relaxed) &&
                    !wait_for_long_change(self))) {
        return NULL;
    }
    /* Most changes are short, and are made under the lock. A pace that cannot pause calls
     * off those that are not. */
    mb_pace no_pauses = {0};
    begin_writing(self);
    mb_edit edit = {.ring = self->ring, .pace = &no_pauses};
    mb_status status = change(&edit, arguments);
    self->ring = edit.ring;
    end_writing(self);
    mb_edit_finish(&edit);
    if (status == MB_TOO_LONG) {
        status = change_slowly(self, change, arguments, &edit);
    }
    return status == MB_OK ? PyBool_FromLong(edit.changed)
                           : raise_status(self->state, layout, status, edit.culprit);
}
