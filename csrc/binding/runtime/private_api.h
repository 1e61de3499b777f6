/* Every use of CPython's private API and struct fields, each with what it saves. This is the file
 * to check against a new version of Python. */
#ifndef MOBIUS_PRIVATE_API_H
#define MOBIUS_PRIVATE_API_H

#include "binding/runtime/state.h"

#if PY_VERSION_HEX < 0x030C0000
#include <structmember.h>
#endif

MB_INLINE bool join_digits(const digit *digits, size_t count, uint64_t *high, uint64_t *low) {
    *high = *low = 0;
    while (count--) {
        if (MB_UNLIKELY(*high >> (64 - PyLong_SHIFT))) {
            return false;
        }
        *high = *high << PyLong_SHIFT | *low >> (64 - PyLong_SHIFT);
        *low = *low << PyLong_SHIFT | digits[count];
    }
    return true;
}

/* False unless the int is from 0 to 2^128 - 1. Before 3.14 it reads the digits itself, since the
 * public conversions add a third to the lookup of a UUID, and two thirds to `jump_hash`. */
MB_INLINE bool read_128_bits(PyObject *number, uint64_t *high, uint64_t *low) {
#if PY_VERSION_HEX >= 0x030E0000
    PyLongExport exported;
    if (PyLong_Export(number, &exported) < 0) { /* it fails only for what is no int */
        return false;
    }
    if (!exported.digits) {
        *high = 0;
        *low = (uint64_t)exported.value;
        return exported.value >= 0;
    }
    const bool fits =
        !exported.negative && join_digits(exported.digits, (size_t)exported.ndigits, high, low);
    PyLong_FreeExport(&exported);
    return fits;
#elif PY_VERSION_HEX >= 0x030C0000
    const _PyLongValue *value = &((PyLongObject *)number)->long_value;
    return (value->lv_tag & _PyLong_SIGN_MASK) != 2 &&
           join_digits(value->ob_digit, value->lv_tag >> _PyLong_NON_SIZE_BITS, high, low);
#else
    return Py_SIZE(number) >= 0 &&
           join_digits(((PyLongObject *)number)->ob_digit, (size_t)Py_SIZE(number), high, low);
#endif
}

/* A new reference to the first of the `__slots__` of an object's class, if it has this name. If
 * not, NULL, with an exception only if the slot is empty. PyObject_GetAttr would add a fifth to the
 * lookup of a UUID. */
MB_INLINE PyObject *first_slot(PyObject *object, const char *name) {
    PyMemberDef *member = Py_TYPE(object)->tp_members;
    bool named_so = member && member->name;
    for (size_t i = 0; named_so && i <= strlen(name); i++) { /* unrolled, where strcmp is a call */
        named_so = member->name[i] == name[i];
    }
    return named_so ? PyMember_GetOne((const char *)object, member) : NULL;
}

/* The table of an exact set or frozenset, whose entries are each an item and its hash. Nothing here
 * depends on where an item lies. To see even one item through an iterator would add half to
 * `get(exclude=)`, and to see that 1,000 are unchanged would make `acquire` ten times slower. */
MB_INLINE mb_bytes table_of_set(PyObject *set) {
    const PySetObject *object = (const PySetObject *)set;
    return (mb_bytes){(const uint8_t *)object->table,
                      ((size_t)object->mask + 1) * sizeof(setentry)};
}

MB_INLINE size_t count_entries(mb_bytes table) { return table.size / sizeof(setentry); }

/* Borrowed, or NULL if the entry is unused or deleted. */
MB_INLINE PyObject *item_in_entry(mb_bytes table, size_t index) {
    const setentry *entry = (const setentry *)table.data + index;
    return entry->hash != -1 ? entry->key : NULL;
}

#endif
