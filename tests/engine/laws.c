#include "laws.h"

#include <string.h>

/* For the laws to read well. */
#define COUNTED(...) counter(o, text(__VA_ARGS__))
#define KEY(...) setting(arch, text(__VA_ARGS__))

static gpux_value value_of(const gpux_arch *arch, const char *key) {
    gpux_value value;
    gpux_error error;
    if (gpux_arch_get(arch, key, &value, &error))
        fail_msg("%s", error.message);
    return value;
}

uint64_t setting(const gpux_arch *arch, const char *key) {
    return (uint64_t)value_of(arch, key).integer;
}

static const char *keys_of(const char *unit) {
    return strcmp(unit, "imad") == 0 ? "int" : unit;
}

uint64_t pipes_of(const gpux_arch *arch, const char *unit) {
    uint64_t width = strcmp(unit, "tensor") == 0 ? 1 : KEY("sm.warp_size");
    return (KEY("sm.units.%s.cores", keys_of(unit)) + width - 1) / width;
}

bool serves_whole_sm(const gpux_arch *arch, const char *unit) {
    return strcmp(unit, "tensor") != 0 && strcmp(unit, "ldst") != 0 &&
           strcmp(value_of(arch, text("sm.units.%s.per", keys_of(unit))).text, "sm") == 0;
}

static void assert_occupancy(const gpux_arch *arch, const struct outcome *o) {
    const gpux_occupancy *most = &o->info.occupancy;
    uint64_t threads = most->warps_per_sm * KEY("sm.warp_size");
    assert_law(most->blocks_per_sm, <=, KEY("sm.max_blocks"));
    assert_law(most->warps_per_sm, <=, KEY("sm.max_warps"));
    assert_law(threads, <=, KEY("sm.max_threads"));
    assert_law(threads * o->info.registers, <=, KEY("sm.registers"));
    assert_law(most->blocks_per_sm * o->info.shared, <=, most->carveout);
    assert_law(most->carveout, <=, KEY("sm.shared.size"));
    assert_law(COUNTED("sm_cycles"), <=, COUNTED("resident_cycles"));
    assert_law(COUNTED("resident_cycles"), <=, KEY("sms") * COUNTED("cycles"));
    assert_law(COUNTED("warp_cycles"), <=, most->warps_per_sm * COUNTED("resident_cycles"));
}

static void assert_issue(const gpux_arch *arch, const struct outcome *o) {
    static const char *const units[] = {"fp32", "int", "imad",   "fp64",
                                        "fp16", "sfu", "tensor", "ldst"};
    uint64_t issued = COUNTED("warp_instructions"), lanes = KEY("sm.warp_size"), to_units = 0;
    assert_law(issued, <=,
               KEY("sm.partitions") * KEY("sm.issue_width") * COUNTED("resident_cycles"));
    assert_law(COUNTED("thread_instructions"), <=, lanes * issued);
    for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
        const char *unit = units[i];
        uint64_t copies = KEY("sms") * (serves_whole_sm(arch, unit) ? 1 : KEY("sm.partitions"));
        double cycles = (double)copies * (double)COUNTED("cycles");
        uint64_t instructions = COUNTED("units.%s.instructions", unit);
        to_units += instructions;
        assert_law(instructions, <=, COUNTED("units.%s.busy_cycles", unit));
        assert_law(COUNTED("units.%s.busy_cycles", unit), <=,
                   cycles * (double)pipes_of(arch, unit));
        if (strcmp(unit, "tensor") != 0)
            assert_law(instructions * lanes, <=,
                       cycles * (double)KEY("sm.units.%s.cores", keys_of(unit)));
    }
    assert_law(to_units, <=, issued);
    assert_law(COUNTED("icache.l1_fills"), <=, COUNTED("icache.l0_fills"));
}

/* Shared memory, constants and L1 are behind one queue. */
static void assert_load_store(const gpux_arch *arch, const struct outcome *o) {
    assert_law(COUNTED("l1.requests") + COUNTED("shared.requests") + COUNTED("constant.requests"),
               <=, COUNTED("units.ldst.instructions") + COUNTED("l1.async_copies"));
    assert_law(COUNTED("l1.busy_cycles") + COUNTED("shared.passes") + COUNTED("constant.passes"),
               <=, KEY("sms") * COUNTED("cycles"));
    assert_law(COUNTED("shared.requests") + COUNTED("shared.conflicts"), <=,
               COUNTED("shared.passes"));
    assert_law(COUNTED("constant.requests"), <=, COUNTED("constant.passes"));
    assert_law(COUNTED("l1.spill_loads"), <=, COUNTED("l1.local_loads"));
    assert_law(COUNTED("l1.spill_stores"), <=, COUNTED("l1.local_stores"));
    assert_law(COUNTED("l1.local_loads") + COUNTED("l1.local_stores"), <=, COUNTED("l1.requests"));
    assert_law(COUNTED("l1.requests"), <=, COUNTED("l1.busy_cycles"));
    if (!KEY("l1.banks"))
        assert_law(COUNTED("l1.sectors") * KEY("l1.sector"), <=,
                   COUNTED("l1.busy_cycles") * KEY("l1.width"));
}

static void assert_crossbar(const gpux_arch *arch, const struct outcome *o) {
    double cycles = (double)COUNTED("cycles"), sms = (double)KEY("sms");
    uint64_t width = KEY("crossbar.width"), request_width = KEY("crossbar.request_width");
    uint64_t fetched = COUNTED("l1.fetched_sectors") + COUNTED("l1.prefetched_sectors");
    if (!KEY("crossbar.header")) /* which may be all that an atomic sends */
        assert_law(COUNTED("l1.written_sectors") * KEY("l1.sector"), <=,
                   COUNTED("crossbar.request_bytes"));
    assert_law(fetched * KEY("l1.sector"), <=, COUNTED("crossbar.reply_bytes"));
    assert_law(COUNTED("crossbar.reply_bytes"), <=,
               (fetched + COUNTED("l1.written_sectors")) * KEY("l1.sector"));
    assert_law(COUNTED("crossbar.request_bytes"), <=,
               sms * cycles * (double)(request_width ? request_width : width));
    assert_law(COUNTED("crossbar.reply_bytes"), <=, sms * cycles * (double)width);
    assert_law(COUNTED("crossbar.merged_writes"), <=,
               KEY("crossbar.write_merging") ? COUNTED("l1.written_sectors") : 0);
    assert_law(COUNTED("gpc.joined_reads") * KEY("gpc.multicast"), <=,
               KEY("gpc.sms")
                   ? (fetched + COUNTED("l1.written_sectors")) * (KEY("gpc.multicast") - 1)
                   : 0);
}

/* Sectors of one size make `taken` of another: the same number, if the sizes are. From `least` to
 * `sent` of them arrive. */
static void assert_handed_on(const char *between, uint64_t least, uint64_t sent, uint64_t sent_size,
                             uint64_t taken, uint64_t taken_size) {
    bool holds = sent_size < taken_size ? taken <= sent && taken * taken_size >= least * sent_size
                                        : taken >= least && taken * taken_size <= sent * sent_size;
    if (!holds)
        fail_msg("%s: %.0f sectors of %.0f bytes left, and %.0f of %.0f entered", between,
                 (double)sent, (double)sent_size, (double)taken, (double)taken_size);
}

static double peak_bytes(const gpux_arch *arch, const struct outcome *o, const char *level) {
    return (double)KEY("%s.bandwidth", level) / (double)KEY("clock") * (double)COUNTED("cycles");
}

/* L2 may fetch a miss's neighbours, and the sectors that it evicts. */
static uint64_t most_fetched(const gpux_arch *arch, const struct outcome *o, const char *level) {
    if (strcmp(level, "l2") != 0)
        return COUNTED("%s.misses", level);
    uint64_t together = KEY("l2.fetch_size") / KEY("l2.sector");
    return COUNTED("l2.misses") * (together ? together : 1) +
           (KEY("l2.reads_partial_sectors") ? COUNTED("l2.written_sectors") : 0);
}

static void assert_level(const gpux_arch *arch, const struct outcome *o, const char *level) {
    assert_law(COUNTED("%s.merged", level), <=, COUNTED("%s.hits", level));
    assert_law(COUNTED("%s.fetched_sectors", level), <=, most_fetched(arch, o, level));
    if (strcmp(level, "l1") == 0)
        return;
    assert_law(COUNTED("%s.requests", level), <=, COUNTED("%s.sectors", level));
    assert_law(COUNTED("%s.sectors", level) * KEY("%s.sector", level), <=,
               COUNTED("%s.port_bytes", level));
    assert_law(COUNTED("%s.port_bytes", level), <=, peak_bytes(arch, o, level));
}

static uint64_t leaving(const struct outcome *o, const char *level) {
    return COUNTED("%s.fetched_sectors", level) + COUNTED("%s.written_sectors", level);
}

/* A domain's fetches from another count both as fetched and as remote, and private domains pass
 * atomics on. So with domains, what leaves L2 is known only within bounds. */
static void assert_behind_l2(const gpux_arch *arch, const struct outcome *o) {
    const char *last = KEY("l3.size") ? "l3" : "l2";
    uint64_t remote = COUNTED("l2.remote_sectors"), sector = KEY("%s.sector", last);
    if (KEY("l3.size") && KEY("l2.domains") == 1)
        assert_handed_on("from L2 to L3", leaving(o, "l2"), leaving(o, "l2"), KEY("l2.sector"),
                         COUNTED("l3.sectors"), KEY("l3.sector"));
    else if (KEY("l3.size"))
        assert_law(leaving(o, "l2") * KEY("l2.sector"), <=,
                   COUNTED("l3.sectors") * (sector > KEY("l2.sector") ? sector : KEY("l2.sector")) +
                       remote * KEY("l2.sector"));
    assert_law(COUNTED("dram.write_bytes"), ==, COUNTED("%s.written_sectors", last) * sector);
    assert_law(COUNTED("dram.read_bytes"), <=, COUNTED("%s.fetched_sectors", last) * sector);
    assert_law(COUNTED("dram.read_bytes") + (KEY("l3.size") ? 0 : remote * sector), >=,
               COUNTED("%s.fetched_sectors", last) * sector);
    assert_law(COUNTED("dram.row_hits"), <=, COUNTED("dram.requests"));
    assert_law(COUNTED("dram.read_bytes") + COUNTED("dram.write_bytes"), <=,
               peak_bytes(arch, o, "dram"));
}

static bool has_stage(const gpux_arch *arch, const char *level) {
    return strcmp(value_of(arch, text("%s.stage", level)).text, "none") != 0;
}

static void assert_hierarchy(const gpux_arch *arch, const struct outcome *o) {
    assert_level(arch, o, "l1");
    assert_level(arch, o, "l2");
    assert_level(arch, o, "l3");
    if (!COUNTED("l1.local_stores") ||
        strcmp(value_of(arch, "l1.stores").text, "write_through") == 0)
        assert_law(COUNTED("l1.misses"), ==, leaving(o, "l1"));
    if (has_stage(arch, "l2") || has_stage(arch, "l3") || has_stage(arch, "dram"))
        return; /* a stage may add requests, or answer them */
    /* A joined read or a merged write keeps from a sector to a line out of L2. */
    uint64_t sent = leaving(o, "l1") + COUNTED("l1.prefetched_sectors");
    uint64_t absorbed = COUNTED("gpc.joined_reads") + COUNTED("crossbar.merged_writes");
    uint64_t most_absorbed = absorbed * KEY("l1.line") / KEY("l1.sector");
    assert_handed_on("from L1 to L2", sent > most_absorbed ? sent - most_absorbed : 0,
                     sent - absorbed, KEY("l1.sector"),
                     COUNTED("l2.sectors") - COUNTED("l2.remote_sectors"), KEY("l2.sector"));
    assert_behind_l2(arch, o);
}

void assert_laws(const gpux_arch *arch, const struct outcome *o) {
    assert_counters_add_up(o);
    assert_occupancy(arch, o);
    assert_issue(arch, o);
    assert_load_store(arch, o);
    assert_crossbar(arch, o);
    assert_hierarchy(arch, o);
}

void assert_same_counters(const struct outcome *o, const uint64_t *counters) {
    for (size_t i = 0; gpux_counter_at(i); i++)
        if (o->counters[i] != counters[i])
            fail_msg("%s went from %.0f to %.0f", gpux_counter_at(i)->name, (double)counters[i],
                     (double)o->counters[i]);
}
