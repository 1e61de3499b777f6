/* Converts arguments other than keys. All of it happens before a ring is touched, since
 * conversion can run Python code. A function that returns false has set an exception. */
#ifndef MOBIUS_ARGUMENTS_H
#define MOBIUS_ARGUMENTS_H

#include "binding/runtime/state.h"

#include "binding/convert/keys.h"

#define MOST_PARAMETERS 3

typedef struct {
    const char *function;
    Py_ssize_t required, positional;
    const char *names[MOST_PARAMETERS];
} Signature;

/* The rest of parse_arguments: keywords, and errors. */
bool match_arguments(const Signature *signature, PyObject *const *args, Py_ssize_t count,
                     PyObject *keywords, PyObject *given[MOST_PARAMETERS]);

/* Fills `given` with borrowed references, and NULL for what was left out. */
MB_INLINE bool parse_arguments(const Signature *signature, PyObject *const *args, Py_ssize_t count,
                               PyObject *keywords, PyObject *given[MOST_PARAMETERS]) {
    for (Py_ssize_t i = 0; i < MOST_PARAMETERS; i++) {
        given[i] = i < count ? args[i] : NULL;
    }
    return MB_LIKELY(!keywords && count >= signature->required && count <= signature->positional) ||
           match_arguments(signature, args, count, keywords, given);
}

bool read_bounded(PyObject *number, const char *name, uint64_t least, uint64_t most,
                  uint64_t *value);

/* An integer from 0. One too large for a size_t is read as the largest. */
bool read_count(PyObject *number, const char *name, size_t *value);

/* The rest of read_name. */
bool read_any_name(PyObject *name, mb_bytes *text);

/* The bytes last as long as the string. */
MB_INLINE bool read_name(PyObject *name, mb_bytes *text) {
    return read_ascii_key(name, text) || read_any_name(name, text);
}

/* Refuses what is not iterable, and a bare str or bytes, which is never what the caller meant. */
bool check_collection(PyObject *collection, const char *name);

#endif
