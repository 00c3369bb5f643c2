/* A component of the memory path between two fakes. */
#include "harness.h"
#include "memory/memory.h"

#include <string.h>

enum { ABOVE_LATENCY = 7 };

struct arrival {
    struct request *request;
    uint64_t cycle;
};

static struct {
    struct wheel events;
    struct memory memory;
    struct counters counters;
    struct component stage, below;
    struct port above;
    struct request request, spare;
    struct arrival at_above, at_stage, at_below;
} rig;

static void note_arrival(void *arrival, struct request *request, uint64_t cycle) {
    *(struct arrival *)arrival = (struct arrival){request, cycle};
}

static struct request *new_rig(enum request_kind kind) {
    memset(&rig, 0, sizeof rig);
    rig.memory.events = &rig.events;
    pool_return(&rig.memory.requests, &rig.spare);
    rig.above = (struct port){note_arrival, &rig.at_above, ABOVE_LATENCY, &rig.events};
    rig.below.requests = (struct port){.receive = note_arrival, .owner = &rig.at_below};
    rig.stage = (struct component){.replies = {note_arrival, &rig.at_stage, 0, &rig.events},
                                   .below = &rig.below,
                                   .memory = &rig.memory};
    rig.request = (struct request){.kind = (uint8_t)kind,
                                   .address = 256,
                                   .words = 0xFF,
                                   .origin = {&rig.counters, 3, 2, 1},
                                   .requester = &rig.above};
    return &rig.request;
}

static void run_until(uint64_t end) {
    for (uint64_t now = 0; now < end; now++)
        wheel_fire(&rig.events, now);
}

TEST(a_forwarded_request_arrives_after_its_delay) {
    component_forward(&rig.stage, new_rig(REQUEST_READ), 10, 5);
    run_until(15);
    assert_null(rig.at_below.request);
    run_until(16);
    assert_ptr_equal(rig.at_below.request, &rig.request);
    assert_int_equal(rig.at_below.cycle, 15);
    assert_ptr_equal(rig.request.requester, &rig.above);
}

TEST(an_answer_takes_its_delay_and_the_ports_latency_and_performs_an_atomic) {
    uint32_t word = 40;
    static struct atomic_operation add = {.op = ATOMIC_ADD, .size = 4, .elements = 1};
    struct request *request = new_rig(REQUEST_ATOMIC);
    add.places[0] = (uint8_t *)&word;
    add.values[0][0] = 2;
    request->atomic = &add;
    request->lanes = 1;
    component_answer(&rig.stage, request, 10, 5);
    run_until(100);
    assert_int_equal(rig.at_above.cycle, 10 + 5 + ABOVE_LATENCY);
    assert_null(rig.at_below.request);
    assert_int_equal(word, 42);
    assert_int_equal(add.values[0][0], 40);
}

TEST(a_relay_brings_the_reply_through_the_stage) {
    struct request *parent = new_rig(REQUEST_READ);
    component_forward(&rig.stage, component_relay(&rig.stage, parent), 10, 0);
    struct request *relayed = rig.at_below.request;
    assert_int_equal(relayed->address, 256);
    assert_int_equal(relayed->origin.pc, 3);
    assert_int_equal(rig.counters.requests_out, 1);

    port_send(relayed->requester, relayed, 30);
    run_until(31);
    assert_ptr_equal(rig.at_stage.request->parent, parent);
    assert_null(rig.at_above.request);
    component_release(&rig.stage, relayed, 30, 4);
    run_until(100);
    assert_ptr_equal(rig.at_above.request, parent);
    assert_int_equal(rig.at_above.cycle, 30 + 4 + ABOVE_LATENCY);
    assert_int_equal(rig.counters.requests_out, 0);
}

int test_components(void) {
    const struct CMUnitTest tests[] = {
        RUN(a_forwarded_request_arrives_after_its_delay),
        RUN(an_answer_takes_its_delay_and_the_ports_latency_and_performs_an_atomic),
        RUN(a_relay_brings_the_reply_through_the_stage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
