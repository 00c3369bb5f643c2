/* A prefetcher: each read also has the level behind this stage read the next line. */
#include "memory/component.h"

enum { MOST_IN_FLIGHT = 1024 };

struct next_line {
    struct component component;
    uint64_t line;
    uint32_t in_flight;
};

static void init(void *self, const gpux_arch *arch, struct arena *arena) {
    (void)arena;
    ((struct next_line *)self)->line = (uint64_t)arch->l2.line;
}

static void take_request(void *self, struct request *request, uint64_t now) {
    struct next_line *stage = self;
    struct request *prefetch = NULL;
    if (request->kind == REQUEST_READ && stage->in_flight < MOST_IN_FLIGHT) {
        uint64_t next = (request->address / stage->line + 1) * stage->line;
        prefetch = component_request(self, REQUEST_READ, next,
                                     words_between(next, next + stage->line), request);
        component_count(self, request, "next_line_prefetches", 1);
        stage->in_flight++;
    }
    component_forward(self, request, now, 0);
    if (prefetch)
        component_forward(self, prefetch, now, 0);
}

static void take_reply(void *self, struct request *reply, uint64_t now) {
    ((struct next_line *)self)->in_flight--;
    component_release(self, reply, now, 0);
}

const struct component_type next_line_stage = {.size = sizeof(struct next_line),
                                               .init = init,
                                               .take_request = take_request,
                                               .take_reply = take_reply};
