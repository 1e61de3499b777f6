/* Locks a Balancer's ledger and takes a member from it, for `acquire` and for `lease`. */
#ifndef MOBIUS_LEDGER_H
#define MOBIUS_LEDGER_H

#include "binding/convert/exclusions.h"
#include "binding/convert/keys.h"
#include "binding/runtime/errors.h"

#include "core/util/list.h"
#include "core/work/ledger.h"

/* The last set that was given as `exclude`. The caps depend on all who are excluded, so a Balancer
 * cannot ask a set about one name as a lookup does. It notices instead that the set is the same. */
typedef struct {
    PyObject *contents; /* a frozenset itself, or else the set's table as bytes */
    PyObject *names;    /* from read_exclusions */
    uint64_t version;   /* of the ring, while these are the ledger's own exclusions; otherwise 0 */
} LastExcluded;

typedef struct {
    PyObject_HEAD
    _Atomic(Placement *) placement; /* set once, by __init__ */
    mb_spinlock lock;
    mb_ledger ledger;
    LastExcluded last;
} Ledger;

/* The ledger, locked and up to date with a view of its ring. */
typedef struct {
    View view;
    mb_member *dead;
    mb_status status;
} LedgerEntry;

/* NULL with an exception. */
MB_INLINE Placement *ring_of_ledger(Ledger *self) {
    Placement *placement = atomic_load_explicit(&self->placement, memory_order_acquire);
    if (MB_UNLIKELY(!placement)) {
        raise_uninitialized((PyObject *)self);
    }
    return placement;
}

/* False with an exception. Otherwise the caller checks the entry's status, and leaves. */
MB_INLINE bool enter_ledger(Ledger *self, LedgerEntry *entry) {
    Placement *placement = ring_of_ledger(self);
    if (!placement || !open_view(placement, &entry->view)) {
        return false;
    }
    lock(&self->lock);
    entry->dead = NULL;
    entry->status = mb_ledger_follow(&self->ledger, entry->view.ring, &entry->dead);
    return true;
}

/* False, with an exception about `member`, unless the status is MB_OK. */
MB_INLINE bool leave_ledger(Ledger *self, const LedgerEntry *entry, PyObject *member) {
    unlock(&self->lock);
    close_view(&entry->view);
    if (MB_UNLIKELY(entry->dead)) {
        mb_members_bury(entry->dead);
    }
    return entry->status == MB_OK ||
           raise_status(ring_of_ledger(self)->state, NULL, entry->status, member);
}

/* A member that a lease is on. */
typedef struct {
    mb_member *member;
    uint64_t version; /* of the ledger, for as long as `id` is the member's */
    uint32_t id;
} Hold;

/* What one lease has taken. The ledger's spinlock guards it. */
typedef struct {
    uint64_t cost;
    Hold innermost; /* `member` is NULL outside any block */
    mb_list outer;  /* of Hold, if it is entered again before it is left */
} Holds;

/* The first member with room that is not excluded. The caller has entered the ledger. */
mb_status find_room(Ledger *self, const mb_ring *ring, mb_bytes key, PyObject *excluded,
                    uint32_t *id);

/* Adds load to a member and returns its name: for `lease`, or for `acquire` if that is NULL. */
MB_INLINE PyObject *take_for_read_key(Ledger *self, mb_bytes key, PyObject *excluded,
                                      Holds *lease) {
    LedgerEntry entry;
    if (!enter_ledger(self, &entry)) {
        return NULL;
    }
    uint32_t id = entry.status == MB_OK && !excluded
                      ? mb_ledger_try_owner(&self->ledger, entry.view.ring, key)
                      : MB_NOBODY;
    if (MB_UNLIKELY(id == MB_NOBODY) && entry.status == MB_OK) {
        uint32_t found = MB_NOBODY;
        entry.status = find_room(self, entry.view.ring, key, excluded, &found);
        id = found;
    }
    if (lease && MB_UNLIKELY(lease->innermost.member) && entry.status == MB_OK) {
        entry.status = mb_list_append(&lease->outer, &lease->innermost, 1, sizeof(Hold));
    }
    PyObject *name = NULL;
    if (MB_LIKELY(entry.status == MB_OK)) {
        name = name_of(&entry.view, id);
        mb_ledger_add(&self->ledger, id, lease ? lease->cost : 1);
        if (lease) {
            lease->innermost = (Hold){mb_member_retain(self->ledger.accounts[id].member),
                                      self->ledger.version, id};
        } else {
            self->ledger.accounts[id].acquired++;
        }
    }
    return leave_ledger(self, &entry, NULL) ? name : NULL;
}

MB_INLINE PyObject *take_member(Ledger *self, PyObject *object, PyObject *excluded, Holds *lease) {
    Placement *placement = ring_of_ledger(self);
    if (!placement) {
        return NULL;
    }
    mb_scratch scratch;
    mb_bytes key;
    PyObject *name = read_one_key(placement, object, &scratch, &key)
                         ? take_for_read_key(self, key, excluded, lease)
                         : NULL;
    mb_scratch_clear(&scratch);
    return name;
}

/* As read_exclusions. It gives the same tuple again while a set is unchanged. */
bool read_ledger_exclusions(Ledger *self, PyObject *exclude, PyObject **names);

#endif
