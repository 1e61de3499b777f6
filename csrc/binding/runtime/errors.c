#include "binding/runtime/errors.h"

static PyObject *raise_bad_code_point(void) {
    PyObject *error = PyObject_CallFunction(
        PyExc_UnicodeEncodeError, "sNiis", "utf-8", PyUnicode_FromOrdinal(0xD800), 0, 1,
        "a row of the column has a lone surrogate, such as this, or a number past U+10FFFF");
    if (error) {
        PyErr_SetObject(PyExc_UnicodeEncodeError, error);
        Py_DECREF(error);
    }
    return NULL;
}

/* Names only what the layout has, and what its number of vnodes depends on. */
static const char *way_to_fewer_vnodes(const mb_layout *layout) {
    const bool by_weights = layout->takes & MB_TAKES_WEIGHTS && !layout->whole_fleet;
    if (layout->takes & MB_TAKES_MULTIPLIER) {
        return by_weights ? "lower the weights or weight_multiplier" : "lower weight_multiplier";
    }
    return by_weights ? "lower the weights" : "use fewer members";
}

/* Ends advice that moves keys, which a layout of another system cannot follow alone. */
static const char *on_both_sides(const mb_layout *layout) {
    return layout->is_native ? "" : ", here and in the system that you match";
}

PyObject *raise_status(const ModuleState *state, const mb_layout *layout, mb_status status,
                       PyObject *member) {
    PyObject *invalid = PyExc_ValueError;
    switch (status) {
    case MB_NO_MEMORY:
        return PyErr_NoMemory();
    case MB_INTERRUPTED:
        return NULL; /* by the exception that is set */
    case MB_WEIGHTS_TOO_SMALL:
        return PyErr_Format(
            invalid,
            layout->default_multiplier
                ? "every weight is under 0.25, which gives each member too few vnodes to be even. "
                  "Scale the weights so that a usual member has 1, or use SlotRing, which takes "
                  "weights as small as 0.001. To keep these weights and accept an uneven "
                  "ring, build it with weight_multiplier=100"
                : "every weight is under 1/1024, and weights are rounded to 1/65536, so the shares "
                  "would not follow them: scale the weights so that a usual member has 1");
    case MB_FIXED_MEMBERS:
        return PyErr_Format(invalid,
                            "a SlotMap's members come from its table of owners: make a new table "
                            "with rebalanced(members), and apply it with set_owners");
    case MB_BAD_TABLE:
        return layout->fixed_slots
                   ? PyErr_Format(invalid,
                                  "layout '%s' needs an owner for each of exactly %u slots: "
                                  "give each member's slots to SlotMap.from_ranges",
                                  layout->name, (unsigned)layout->fixed_slots)
                   : PyErr_Format(invalid, "a SlotMap needs an owner for each of 1 to 2^24 slots");
    case MB_NOT_AN_INTEGER:
        return PyErr_Format(invalid,
                            "layout 'integer' takes only integers and their decimal text, such as "
                            "42 or '42', and in Jump only those from 0 to 2**64 - 1: pass the "
                            "number that your formula makes of the key. A layout that hashes "
                            "takes any key, but gives integers other owners");
    case MB_TOO_MANY_VNODES:
        return PyErr_Format(
            invalid, "the ring would have more than the limit of 2^26 (%u) vnodes: %s%s",
            (unsigned)MB_MAX_VNODES, way_to_fewer_vnodes(layout), on_both_sides(layout));
    case MB_TOO_MANY_MEMBERS:
        return PyErr_Format(invalid, "%s", mb_status_text(status));
    case MB_BAD_WEIGHT:
        return PyErr_Format(invalid, "the weight of %R must be finite and 0 or more", member);
    case MB_WEIGHT_TOO_LARGE:
        return PyErr_Format(invalid,
                            "the weight of %R is past the limit of %lu for %s layout '%s': divide "
                            "all the weights by one number%s",
                            member, (unsigned long)layout->max_weight, layout->family, layout->name,
                            on_both_sides(layout));
    case MB_FRACTIONAL_WEIGHT:
        return PyErr_Format(invalid, "the weight of %R must be a whole number in layout '%s'",
                            member, layout->name);
    case MB_NO_WEIGHTS:
        return PyErr_Format(invalid, "%s layout '%s' has no weights, so that of %R must be 1",
                            layout->family, layout->name, member);
    case MB_NO_KEYS_OR_ZONES:
        return PyErr_Format(invalid,
                            "Jump places by the order of its list alone, so %R cannot have "
                            "a placement key or a zone",
                            member);
    case MB_NO_ORDER:
        return PyErr_Format(
            invalid, "a SlotMap or Jump has no order of fallbacks, which ordered, replicas and "
                     "exclude need: use a Ring, SlotRing or Rendezvous");
    case MB_NOT_AT_END:
        return PyErr_Format(invalid,
                            "Jump grows and shrinks only at its end, and the change to %R is "
                            "not there: use replace to give a place to another name",
                            member);
    case MB_REPEATED_NAME:
        return PyErr_Format(invalid, "member %R is given twice", member);
    case MB_NAME_TAKEN:
        return PyErr_Format(invalid, "%R is a member already", member);
    case MB_NAME_BORROWED:
        return PyErr_Format(invalid,
                            "%R is placed by its name, which another member has as its placement "
                            "key, so one of them would get no keys. Give it a key that nobody has, "
                            "as in Member(%R, key='%U#2'), or share on purpose with "
                            "Member(%R, key=%R)",
                            member, member, member, member, member);
    case MB_UNKNOWN_MEMBER:
        PyErr_SetObject(PyExc_KeyError, member);
        return NULL;
    case MB_NO_OWNER:
        return PyErr_Format(state->empty_ring_error,
                            "no member can own the key: the ring is empty, or every member is "
                            "excluded or has weight 0");
    case MB_NO_LEASE:
        return PyErr_Format(
            invalid, "%R has no lease to release: each release needs its own acquire", member);
    case MB_BAD_CODE_POINT:
        return raise_bad_code_point();
    case MB_UNSUPPORTED_COLUMN:
        return PyErr_Format(PyExc_TypeError, "%s", mb_status_text(status));
    case MB_DAMAGED_COLUMN:
        return PyErr_Format(invalid,
                            "the column is damaged: a length, buffer, offset or dictionary "
                            "index is out of bounds, or the data was released");
    case MB_BAD_SETTINGS: /* open_ring has the reason */
    case MB_TOO_LONG:     /* change_ring tries again */
    case MB_OK:
        break;
    }
    return PyErr_Format(PyExc_SystemError, "status %d is not an error", (int)status);
}
