#include "binding/convert/keys.h"

#include "binding/runtime/errors.h"
#include "binding/runtime/private_api.h"
#include "core/util/decimal.h"
#include "core/util/text.h"

const mb_layout unspelt = {.spelling = MB_AS_GIVEN};

static bool no_memory(void) {
    PyErr_NoMemory();
    return false;
}

static bool spell(const mb_layout *layout, mb_bytes *key, bool binary, mb_scratch *scratch) {
    return layout->spelling == MB_AS_GIVEN ||
           mb_layout_spell(layout, key, binary, scratch) == MB_OK || no_memory();
}

/* PyUnicode_AsUTF8AndSize would leave a second copy inside the caller's string. */
static MB_NOINLINE bool read_text(const mb_layout *layout, PyObject *text, mb_scratch *scratch,
                                  mb_bytes *key) {
#if PY_VERSION_HEX < 0x030C0000
    if (PyUnicode_READY(text) < 0) {
        return false;
    }
#endif
    size_t length = (size_t)PyUnicode_GET_LENGTH(text);
    if (PyUnicode_IS_ASCII(text)) {
        *key = (mb_bytes){PyUnicode_DATA(text), length};
        return true;
    }
    mb_status status = mb_utf8(PyUnicode_DATA(text), length, PyUnicode_KIND(text), scratch, key);
    if (status == MB_BAD_CODE_POINT) {
        /* Python's own encoder says which character it was. */
        PyObject *encoded = PyUnicode_AsUTF8String(text);
        if (encoded) {
            Py_DECREF(encoded);
            PyErr_SetString(PyExc_ValueError, "the key has a code point past U+10FFFF");
        }
        return false;
    }
    return status == MB_OK ? spell(layout, key, false, scratch) : no_memory();
}

static bool read_bytes(const mb_layout *layout, PyObject *bytes, mb_scratch *scratch,
                       mb_bytes *key) {
    *key = (mb_bytes){(const uint8_t *)PyBytes_AS_STRING(bytes), (size_t)PyBytes_GET_SIZE(bytes)};
    return spell(layout, key, true, scratch);
}

/* Reads an int that fits in 64 bits, signed or not. To let Python spell those from 2^63 up would
 * make their lookups nearly three times slower. */
MB_INLINE KeyResult read_small_integer(PyObject *object, mb_scratch *scratch, mb_bytes *key) {
    int overflow;
    const long long value = PyLong_AsLongLongAndOverflow(object, &overflow);
    const bool negative = value < 0 && !overflow;
    uint64_t magnitude = negative ? 0 - (uint64_t)value : (uint64_t)value;
    uint64_t high = 0;
    if (MB_UNLIKELY(overflow) && (!read_128_bits(object, &high, &magnitude) || high)) {
        return KEY_NOT_SIMPLE;
    }
    uint8_t *room = mb_scratch_take(scratch, MB_DECIMAL_ROOM);
    if (!room) {
        PyErr_NoMemory();
        return KEY_FAILED;
    }
    *key = mb_decimal(magnitude, negative, room);
    return KEY_READ;
}

KeyResult read_simple_key(const mb_layout *layout, PyObject *object, mb_scratch *scratch,
                          mb_bytes *key) {
    if (PyBytes_CheckExact(object)) {
        return read_bytes(layout, object, scratch, key) ? KEY_READ : KEY_FAILED;
    }
    if (PyUnicode_CheckExact(object)) {
        return read_text(layout, object, scratch, key) ? KEY_READ : KEY_FAILED;
    }
    return PyLong_CheckExact(object) ? read_small_integer(object, scratch, key) : KEY_NOT_SIMPLE;
}

/* Reads a new string and releases it. `text` may be NULL with an exception. */
static MB_NOINLINE bool read_temporary(const mb_layout *layout, PyObject *text, mb_scratch *scratch,
                                       mb_bytes *key) {
    bool read = text && read_text(layout, text, scratch, key);
    if (read && PyUnicode_IS_ASCII(text)) {
        uint8_t *room = mb_scratch_take(scratch, key->size);
        read = room || no_memory();
        key->data = room ? memcpy(room, key->data, key->size) : NULL;
    }
    Py_XDECREF(text);
    return read;
}

static bool read_index(const mb_layout *layout, PyObject *object, mb_scratch *scratch,
                       mb_bytes *key) {
    PyObject *integer = PyNumber_Index(object);
    if (!integer) {
        return false;
    }
    KeyResult result = read_small_integer(integer, scratch, key);
    bool read = result == KEY_NOT_SIMPLE
                    ? read_temporary(layout, PyNumber_ToBase(integer, 10), scratch, key)
                    : result == KEY_READ;
    Py_DECREF(integer);
    return read;
}

/* Copies, since the owner may change or resize the buffer while later keys are read. */
static MB_NOINLINE bool read_buffer(const mb_layout *layout, PyObject *object, mb_scratch *scratch,
                                    mb_bytes *key) {
    Py_buffer view;
    if (PyObject_GetBuffer(object, &view, PyBUF_FULL_RO) < 0) {
        return false;
    }
    const char *format = view.format ? view.format : "B";
    bool read = false;
    if (view.ndim != 1 || view.itemsize != 1 || !strpbrk(format, "Bbc")) {
        PyErr_Format(PyExc_TypeError,
                     "a memoryview key must be one row of bytes, not format '%s' in %d "
                     "dimensions: pass its .tobytes() if those are the key",
                     format, view.ndim);
    } else {
        uint8_t *room = mb_scratch_take(scratch, (size_t)view.len);
        *key = (mb_bytes){room, (size_t)view.len};
        read = (room || no_memory()) && PyBuffer_ToContiguous(room, &view, view.len, 'C') == 0 &&
               spell(layout, key, true, scratch);
    }
    PyBuffer_Release(&view);
    return read;
}

static bool read_uuid(const ModuleState *state, PyObject *uuid, mb_scratch *scratch,
                      mb_bytes *key) {
    PyObject *value = Py_IS_TYPE(uuid, (PyTypeObject *)atomic_load(&state->uuid_type))
                          ? first_slot(uuid, "int")
                          : NULL;
    if (MB_UNLIKELY(!value && !PyErr_Occurred())) {
        value = PyObject_GetAttr(uuid, state->int_attribute);
    }
    if (!value) {
        return false;
    }
    uint64_t high = 0;
    uint64_t low = 0;
    const bool valid = PyLong_Check(value) && read_128_bits(value, &high, &low);
    Py_DECREF(value);
    if (!valid) {
        PyErr_SetString(PyExc_ValueError, "the UUID is damaged: its int is not a 128-bit number");
        return false;
    }
    uint8_t *room = mb_scratch_take(scratch, MB_UUID_ROOM);
    if (room) {
        *key = mb_uuid_text(high, low, room);
    }
    return room || no_memory();
}

static bool is_instance(PyObject *object, PyObject *type) {
    return type && PyType_Check(type) && PyObject_TypeCheck(object, (PyTypeObject *)type);
}

/* An object cannot be a UUID unless `uuid` has been imported, so we never import it ourselves. -1
 * with an exception. */
static MB_NOINLINE int is_uuid(ModuleState *state, PyObject *object) {
    if (is_instance(object, atomic_load(&state->uuid_type))) {
        return 1;
    }
    PyObject *module = PyImport_GetModule(state->uuid_module_name);
    PyObject *type = module ? PyObject_GetAttrString(module, "UUID") : NULL;
    Py_XDECREF(module);
    if (!type && PyErr_Occurred()) {
        if (!PyErr_ExceptionMatches(PyExc_AttributeError)) {
            return -1;
        }
        PyErr_Clear(); /* some other module of that name */
    }
    const bool found = is_instance(object, type);
    PyObject *none_yet = NULL;
    if (!found || !atomic_compare_exchange_strong(&state->uuid_type, &none_yet, type)) {
        Py_XDECREF(type);
    }
    return found;
}

MB_NOINLINE PyObject *call_helper(const ModuleState *state, const char *name, PyObject *argument) {
    PyObject *helper = PyMapping_GetItemString(state->helpers, name);
    PyObject *result = helper ? PyObject_CallOneArg(helper, argument) : NULL;
    Py_XDECREF(helper);
    return result;
}

/* The advice comes from Python, which knows other libraries' types. */
static MB_NOINLINE bool refuse(const ModuleState *state, PyObject *object) {
    PyObject *advice = call_helper(state, "key_advice", object);
    if (advice) {
        PyErr_Format(PyExc_TypeError, "keys must be str, bytes, int or UUID, not %s. %S",
                     Py_TYPE(object)->tp_name, advice);
        Py_DECREF(advice);
    }
    return false;
}

/* Such as NumPy's int64, which then skips the tests below: they would add a quarter to its lookup.
 * It is a static type, so it lasts as long as the process and is the same in every interpreter. */
static _Atomic(PyTypeObject *) last_integer_type;

/* Another library's bool may pass for a whole number. Its integers have a denominator, as all
 * numbers.Integral do, so Python is asked only about the few that lack one. */
static bool read_whole_number(const ModuleState *state, const mb_layout *layout, PyObject *object,
                              mb_scratch *scratch, mb_bytes *key) {
    if (PyObject_HasAttr(object, state->denominator_attribute)) {
        if (!PyLong_Check(object) && !PyType_HasFeature(Py_TYPE(object), Py_TPFLAGS_HEAPTYPE)) {
            atomic_store_explicit(&last_integer_type, Py_TYPE(object), memory_order_relaxed);
        }
    } else {
        PyObject *answer = call_helper(state, "is_truth_value", object);
        const bool is_number = answer == Py_False;
        Py_XDECREF(answer);
        if (!is_number) {
            return answer && refuse(state, object);
        }
    }
    return read_index(layout, object, scratch, key);
}

/* Such as an Enum of bytes. NumPy's bytes, which is a static type, prints as plain bytes do. */
static bool is_renamed_bytes(PyObject *object) {
    PyTypeObject *type = Py_TYPE(object);
    return PyBytes_Check(object) && PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE) &&
           type->tp_str != PyBytes_Type.tp_str;
}

/* Whether the rule hashes this key as str(key), which an Enum or a bytearray spells its own way. */
static bool takes_own_str(StrRule rule, PyObject *object) {
    return rule != STR_FOR_NONE &&
           (PyByteArray_Check(object) || is_renamed_bytes(object) ||
            (PyUnicode_Check(object) && !PyUnicode_CheckExact(object) && rule != STR_UNLESS_TEXT) ||
            (PyLong_Check(object) && !PyLong_CheckExact(object) && !PyBool_Check(object)));
}

MB_FLATTEN bool read_key(ModuleState *state, const mb_layout *layout, PyObject *object,
                         mb_scratch *scratch, mb_bytes *key) {
    KeyResult result = read_simple_key(layout, object, scratch, key);
    if (result != KEY_NOT_SIMPLE) {
        return result == KEY_READ;
    }
    if (Py_TYPE(object) == (PyTypeObject *)atomic_load(&state->uuid_type)) {
        return read_uuid(state, object, scratch, key);
    }
    if (Py_TYPE(object) == atomic_load_explicit(&last_integer_type, memory_order_relaxed)) {
        return read_index(layout, object, scratch, key);
    }
    if (takes_own_str(str_rule_of(layout), object)) {
        return read_temporary(layout, PyObject_Str(object), scratch, key);
    }
    if (PyUnicode_Check(object)) {
        return read_text(layout, object, scratch, key);
    }
    if (PyBytes_Check(object)) {
        return read_bytes(layout, object, scratch, key);
    }
    if (is_whole_number(object)) {
        return read_whole_number(state, layout, object, scratch, key);
    }
    if (PyByteArray_Check(object) || PyMemoryView_Check(object)) {
        return read_buffer(layout, object, scratch, key);
    }
    int uuid = is_uuid(state, object);
    return uuid > 0 ? read_uuid(state, object, scratch, key) : uuid == 0 && refuse(state, object);
}

bool read_unspelt_key(ModuleState *state, StrRule rule, PyObject *object, mb_scratch *scratch,
                      mb_bytes *key, bool *binary) {
    *binary = PyBytes_Check(object) || PyByteArray_Check(object) || PyMemoryView_Check(object);
    if (!read_key(state, &unspelt, object, scratch, key)) {
        return false;
    }
    if (!takes_own_str(rule, object)) {
        return true;
    }
    const mb_bytes as_given = *key;
    *binary = false;
    if (!read_temporary(&unspelt, PyObject_Str(object), scratch, key)) {
        return false;
    }
    const bool in_doubt =
        rule == STR_FOR_SOME || (rule == STR_TEXT_IN_DOUBT && PyUnicode_Check(object));
    return !in_doubt || mb_bytes_equal(as_given, *key) ||
           PyErr_Format(PyExc_TypeError,
                        "one layout hashes a %s as str(key) and the other by its value: pass plain "
                        "str, bytes or int keys",
                        Py_TYPE(object)->tp_name);
}
