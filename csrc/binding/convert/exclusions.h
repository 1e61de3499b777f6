/* The `exclude` argument: the names, or Members, that a call must not choose. */
#ifndef MOBIUS_EXCLUSIONS_H
#define MOBIUS_EXCLUSIONS_H

#include "binding/runtime/access.h"

#include "core/ring/walk.h"

/* Reads all of it. Sets `*names` to a tuple of strings, or NULL if there are none. `exclude` may be
 * NULL. False with an exception. */
bool read_exclusions(const ModuleState *state, PyObject *exclude, PyObject **names);
void exclude_from_walk(mb_walk *walk, PyObject *names);
/* Opens a walk, which the caller closes whatever the status, without these names. */
MB_CHECKED mb_status open_walk(mb_walk *walk, const mb_ring *ring, PyObject *names);

typedef struct Probe Probe;

/* `exclude`, ready to be asked about one name at a time. All zeros means that nobody is excluded.
 */
typedef struct {
    PyObject *names; /* as from read_exclusions; or, if there is a probe, the caller's own set */
    Probe *probe;
} Exclusions;

/* A set of names is left unread, so that its size costs nothing. Drop the exclusions whatever the
 * result. False with an exception. */
bool take_exclusions(const ModuleState *state, PyObject *exclude, Exclusions *exclusions);

MB_INLINE void drop_exclusions(Exclusions exclusions) {
    Py_XDECREF(exclusions.names);
    Py_XDECREF((PyObject *)exclusions.probe);
}

/* -1 with an exception. It may run Python code. */
int is_excluded(Exclusions exclusions, PyObject *name);

#endif
