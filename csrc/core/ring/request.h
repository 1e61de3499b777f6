/* The members that a caller asks for, and how the ring fills in what the caller left unsaid.
 *
 * A member that is present or absent keeps what it has. In the native layouts, one with no
 * placement key is not placed by its name if another member has that as its key. */
#ifndef MB_REQUEST_H
#define MB_REQUEST_H

#include "core/ring/ring.h"
#include "core/util/list.h"

/* Set the first four fields and zero the rest. Close it even if opening fails. */
typedef struct {
    const mb_ring *ring;
    const mb_spec *specs;
    size_t count;
    /* Whether members that are not listed are forgotten, and so give up their placement keys. */
    bool is_complete;

    mb_labels borrowed; /* the placement keys that the caller gives, other than a member's name */
    mb_labels given_up; /* those that the listed members borrowed until now */
    mb_labels listed; /* all the listed members' labels, counted when a free key is first needed */
    mb_list free_key; /* the bytes of the last key that was chosen */
} mb_request;

MB_CHECKED mb_status mb_request_open(mb_request *request, mb_pace *pace);
void mb_request_close(mb_request *request);

/* Whether another member will have this as its placement key once the change is made. */
bool mb_request_borrows(const mb_request *request, mb_bytes name);

/* Makes one of the listed members whole. `id` is its id in the ring, or MB_NOBODY. The bytes last
 * until the next call. */
MB_CHECKED mb_status mb_request_fill_in(mb_request *request, uint32_t id, mb_spec *spec);

#endif
