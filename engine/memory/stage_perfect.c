/* For limit studies: whatever lies behind this stage always hits, and has no limit of bandwidth. */
#include "memory/component.h"

static void take_request(void *self, struct request *request, uint64_t now) {
    component_answer(self, request, now, 0);
}

const struct component_type perfect_stage = {.size = sizeof(struct component),
                                             .take_request = take_request};
