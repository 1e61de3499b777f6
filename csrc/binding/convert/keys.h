/* Turns a Python key into the bytes that a layout hashes. The bytes last while the object does and
 * the scratch is not cleared. */
#ifndef MOBIUS_KEYS_H
#define MOBIUS_KEYS_H

#include "binding/runtime/access.h"

/* Reads an exact str of ASCII, the usual key, which every layout hashes where it lies. */
MB_INLINE bool read_ascii_key(PyObject *object, mb_bytes *key) {
    if (MB_LIKELY(PyUnicode_CheckExact(object) && PyUnicode_IS_COMPACT_ASCII(object))) {
        *key = (mb_bytes){PyUnicode_DATA(object), (size_t)PyUnicode_GET_LENGTH(object)};
        return true;
    }
    return false;
}

/* Whether it is an integer of any library. A bool is not, nor is an array of one integer, though
 * both have __index__. */
static inline bool is_whole_number(PyObject *object) {
    const PyTypeObject *type = Py_TYPE(object);
    if (PyLong_Check(object)) {
        return !PyBool_Check(object);
    }
    return type->tp_as_number && type->tp_as_number->nb_index &&
           !(type->tp_as_sequence && type->tp_as_sequence->sq_length) &&
           !(type->tp_as_mapping && type->tp_as_mapping->mp_length);
}

/* Calls a function that the package has put in HELPERS. NULL with an exception. */
PyObject *call_helper(const ModuleState *state, const char *name, PyObject *argument);

typedef enum { KEY_FAILED = -1, KEY_NOT_SIMPLE, KEY_READ } KeyResult;

/* Reads an exact str, bytes or 64-bit int. It runs no Python code, unless it fails. */
KeyResult read_simple_key(const mb_layout *layout, PyObject *object, mb_scratch *scratch,
                          mb_bytes *key);

/* Reads any key, and may run Python code. False with an exception. */
bool read_key(ModuleState *state, const mb_layout *layout, PyObject *object, mb_scratch *scratch,
              mb_bytes *key);

/* One key, for a ring's layout. The caller clears the scratch whatever the result. */
MB_INLINE bool read_one_key(Placement *self, PyObject *object, mb_scratch *scratch, mb_bytes *key) {
    mb_scratch_init(scratch);
    if (read_ascii_key(object, key)) {
        return true;
    }
    const mb_layout *layout = layout_of(self);
    return layout && read_key(self->state, layout, object, scratch, key);
}

/* A stand-in for a layout, which leaves keys as they are given. */
extern const mb_layout unspelt;

/* Which of the layouts that will spell a key hash `str(key)`. */
typedef enum {
    STR_FOR_NONE,
    STR_FOR_SOME,
    STR_FOR_ALL,
    STR_UNLESS_TEXT,   /* all do, but they take a subclass of str by its value */
    STR_TEXT_IN_DOUBT, /* all do, but only some take a subclass of str by its value */
} StrRule;

static inline StrRule str_rule_of(const mb_layout *layout) {
    return layout->spelling == MB_AS_GIVEN          ? STR_FOR_NONE
           : layout->spelling == MB_AS_STR_OR_VALUE ? STR_UNLESS_TEXT
                                                    : STR_FOR_ALL;
}

/* As read_key, but it leaves the spelling for later, and says whether the key is bytes. */
bool read_unspelt_key(ModuleState *state, StrRule rule, PyObject *object, mb_scratch *scratch,
                      mb_bytes *key, bool *binary);

#endif
