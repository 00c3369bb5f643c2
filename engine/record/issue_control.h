/* What the control codes of one machine instruction tell a partition, on the arch that runs it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { DEPENDENCE_BARRIERS = 6 };

/* Barriers are sets, a bit each. */
struct issue_control {
    uint32_t stall; /* cycles from its issue until the warp may issue again */
    uint8_t wait_mask;
    uint8_t write_barrier; /* counts it until its result has arrived */
    uint8_t read_barrier;  /* counts it until it has read its sources */
    bool yields : 1;

    /* Whether its timing's `waits`, and its fixed-latency `writes`, can matter on this arch. */
    bool reads_scoreboard : 1, writes_scoreboard : 1;
};
